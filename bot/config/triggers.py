"""How a workflow file can be started from outside."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from bot.config.reading import Lenient, read_yaml


def _spelled_out(given: Any) -> Any:
    """`on` takes a name, a list of names, or names with settings, which may be left empty."""
    names = [given] if isinstance(given, str) else given
    if isinstance(names, list):
        return {str(name): {} for name in names}
    return {name: settings or {} for name, settings in given.items()} if isinstance(given, dict) else given


class WorkflowDispatch(Lenient):
    inputs: dict[str, Any] | None = None


class RepositoryDispatch(Lenient):
    types: Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = ()


class Triggers(Lenient):
    workflow_dispatch: WorkflowDispatch | None = None
    repository_dispatch: RepositoryDispatch | None = None


class _Workflow(Lenient):
    on: Annotated[Triggers, BeforeValidator(_spelled_out)] = Triggers()


def parse_triggers(text: str, source: str) -> Triggers:
    return read_yaml(_Workflow, text, source, empty={}).on
