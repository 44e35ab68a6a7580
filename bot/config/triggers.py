"""How a workflow file can be started."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from bot.config.reading import Lenient, read_yaml

_Names = Annotated[tuple[Any, ...], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]


def _spelled_out(given: Any) -> Any:
    """`on` takes a name, a list of names, or names with settings, which may be left empty."""
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list):
        return {str(name): {} for name in names}
    return {name: settings or {} for name, settings in given.items()} if isinstance(given, dict) else given


class WorkflowDispatch(Lenient):
    inputs: dict[str, Any] | None = None


class RepositoryDispatch(Lenient):
    types: _Names = ()


class Push(Lenient):
    branches: _Names | None = None
    branches_ignore: _Names | None = Field(default=None, alias="branches-ignore")
    tags: _Names | None = None


class Triggers(Lenient):
    push: Push | None = None
    pull_request: Any = None
    pull_request_target: Any = None
    pull_request_review: Any = None
    pull_request_review_comment: Any = None
    workflow_dispatch: WorkflowDispatch | None = None
    repository_dispatch: RepositoryDispatch | None = None

    @property
    def reports_on_code(self) -> bool:
        """Whether its runs can land on a pull request's commit, or follow a push to a branch."""
        if any(name.startswith("pull_request") for name in self.model_fields_set):
            return True
        push = self.push
        if push is None or push.tags is None or push.branches or push.branches_ignore:
            return push is not None
        return any(str(pattern).startswith(("ciflow", "*")) for pattern in push.tags)


class _Workflow(Lenient):
    on: Annotated[Triggers, BeforeValidator(_spelled_out)] = Triggers()


def parse_triggers(text: str, source: str) -> Triggers:
    return read_yaml(_Workflow, text, source, empty={}).on
