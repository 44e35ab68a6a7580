"""Merging, rebasing and reverting."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from bot.config.reading import Feature, Strict

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class MergeConfig(Strict):
    """The `merge` command. Who must approve what is in `.github/merge_rules.yaml`."""

    enabled: bool | None = None
    """Whether `merge` works. If unset, `mergebot` in `pytorch-probot.yml` decides."""
    method: Literal["squash", "merge", "rebase"] = "squash"
    """How a pull request lands. The repository's settings must allow it."""
    time_limit_hours: float = Field(default=12, gt=0, le=168)
    """How long a merge may wait before it is cancelled."""
    keep_approvals: bool = False
    """Whether an approval still counts after a later push."""
    refuse_exported: bool = False
    """Whether to refuse pull requests exported from another review system, which lands them itself."""
    max_result_age_days: float = Field(default=7, ge=0, le=3650)
    """How old a CI run may be once the base branch has moved on. 0 sets no limit."""
    test_on_tip: bool = False
    """Whether to rebase and wait for CI again when the base branch has changed any of the same files."""


class RebaseConfig(Feature):
    """The `rebase` command, and `merge -r`."""


class RevertConfig(Feature):
    """The `revert` command."""

    push: bool = False
    """Push the revert straight to the branch, instead of opening a pull request."""
    refuse_exported: bool | None = None
    """Refuse, rather than warn, where another review system has the change. If unset, as for `merge`."""


class StacksConfig(Strict):
    """Stacks of pull requests that were made with ghstack."""

    open_orig_pulls: bool = False
    """Take a stack that was merged into its own bases on to trunk, by pull requests that run CI again."""
    orig_pull_footer: str = ""
    """Text that ends the description of each such pull request, for other tools to find."""


class ViableStrictConfig(Feature):
    """The branch that follows green trunk commits. It is left alone until `requires` names a workflow."""

    branch: Name = "viable/strict"
    """The branch to fast-forward. It is also where `rebase` goes by default."""
    requires: tuple[Name, ...] = ()
    """The names or files of the workflows that must have passed on a commit, in any letter case."""

    @property
    def maintained(self) -> bool:
        return self.enabled and bool(self.requires)


class LintConfig(Feature):
    """The `lint` command."""

    workflow: str = Field(default="apply-lint.yml", pattern=r"^[\w.-]+\.ya?ml$")
    """The file in `.github/workflows` that applies the linter's fixes."""
