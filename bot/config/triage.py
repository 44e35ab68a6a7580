"""The status comment and triage."""

from typing import Annotated

from pydantic import Field, StringConstraints

from bot.config.reading import Feature, Strict


class HelpfulLink(Strict):
    title: str = Field(min_length=1, max_length=80)
    """The link's text."""
    url: Annotated[str, StringConstraints(pattern=r"^https?://\S+$", max_length=500)]
    """Its address, in which `{repo}`, `{number}` and `{sha}` stand for the pull request's."""


class StatusConfig(Feature):
    """The status comment. In lists of names, `*` matches any text."""

    links: tuple[HelpfulLink, ...] = Field(default=(), max_length=10)
    """Helpful links, such as a preview of the docs. The dashboard's is added by itself."""
    untested_blocks: bool = False
    """Whether `Lamplighter CI` fails when an excused job stopped before all of its tests had run."""
    check_runs: bool = True
    """Whether to write the `Dr.CI` and `Lamplighter CI` check runs."""
    ignore: tuple[str, ...] = ()
    """Jobs, checks and statuses that are neither shown nor waited for, on pull requests and on trunk, as
    `workflow / job`."""
    ci_jobs: tuple[str, ...] = ()
    """Jobs, checks and statuses of which one must report before a commit can pass, as `workflow / job`.
    By default any will do but a CLA check or a workflow of an event such as `pull_request_target`."""
    cla_checks: tuple[str, ...] = ("*CLA", "*CLA *", "cla/*", "*/cla")
    """Checks and statuses whose failure means that the author has not signed a licence agreement."""


class FlakyRulesSource(Strict):
    repository: Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*/[\w.-]*\w[\w.-]*$")] | None = None
    """The repository that holds `flaky-rules.json`, as `OWNER/NAME`, if it is another one."""
    branch: str | None = Field(default=None, min_length=1)
    """Its branch, if that is not the default one."""
    path: str = Field(default=".github/flaky-rules.json", min_length=1)
    """The file's path there."""

    @property
    def stored_as(self) -> str:
        """The path under which its last good version is kept."""
        elsewhere = self.repository or self.branch
        return f"{self.repository or ''}@{self.branch or ''}:{self.path}" if elsewhere else self.path


class TriageConfig(Feature):
    """How failures are judged. When it is off, trunk's history is not kept and excuses nothing."""

    trunk_branches: tuple[str, ...] = ("release/*",)
    """Besides the default branch, those whose own failures may excuse a pull request into them."""
    needs_secrets: tuple[str, ...] = ()
    """Jobs that cannot pass on forks, as `workflow / job`."""
    flaky_rules: FlakyRulesSource = FlakyRulesSource()
    retryable_workflows: tuple[str, ...] | None = None
    """Workflows that are rerun once when the machine or the network fails them, by the start of their names.
    If unset, those in `pytorch-probot.yml`."""
    author_retries: int = Field(default=3, ge=0)
    """How many times an author without write access may use `retry` on one commit."""
    flaky_days: int = Field(default=14, ge=1, le=365)
    """How long a mark made with the `flaky` command lasts."""
