"""One pull request. The status comment links here."""

from typing import Annotated

from fastapi import HTTPException, Path, Query

from bot.model.ci import FAILING
from bot.store.artifacts import ArtifactStore
from bot.store.backends import BackendRuns
from bot.store.ci import CiHistory
from bot.store.pulls import PullIndex
from bot.store.reports import Reports
from bot.web.dashboard.access import Bot, Repo
from bot.web.dashboard.pages.backend_grids import PullBackends, pull_backends
from bot.web.dashboard.pages.pull_ci import CiView, ci_view
from bot.web.dashboard.pages.pull_outlook import OutlookView, outlook_views
from bot.web.dashboard.pages.pull_tests import ArtifactRow, artifact_rows
from bot.web.dashboard.pages.pull_tests import CaseRow as CaseRow
from bot.web.dashboard.pages.pull_tests import JUnitView as JUnitView
from bot.web.dashboard.pages.pulls import PullState, state_of
from bot.web.dashboard.paging import unknown_filter
from bot.web.dashboard.stored_config import stored_config
from bot.web.dashboard.view import View


class RunLink(View):
    workflow: str
    html_url: str


class PullPage(View):
    number: int
    title: str
    author: str
    state: PullState
    html_url: str
    head_sha: str
    base_ref: str
    labels: list[str]
    workflow: str | None
    ci: CiView | None
    backends: PullBackends | None
    artifacts: list[ArtifactRow]
    unlisted_runs: list[RunLink]
    """Finished runs whose artifacts were not asked for."""
    merge: OutlookView | None = None
    """What `merge` would say. Null once it is closed."""


def pull(
    bot: Bot,
    repo: Repo,
    number: Annotated[int, Path(ge=1, lt=2**31)],
    workflow: Annotated[str | None, Query(description="The workflow whose jobs to list in any case.")] = None,
) -> PullPage:
    """What blocks a pull request, its causes, jobs, test results, artifacts and backend results."""
    known = PullIndex(bot.db, repo.name).get(number)
    if known is None:
        raise HTTPException(404, f"Pull request #{number} is not on record. It may predate the bot.")
    config = stored_config(bot.db, repo.name)
    report = Reports(bot.db, repo.name).get(number)
    runs = ArtifactStore(bot.db, repo.name).of_commit(known.head_sha)
    listed = {run.run_id for run in runs}
    unlisted = [
        run
        for run in CiHistory(bot.db, repo.name).runs(known.head_sha)
        if run.conclusion in ("success", *FAILING) and run.id not in listed
    ]
    merge_base = report.report.pull.merge_base if report else None
    backend_runs = BackendRuns(bot.db, repo.name)
    ci = ci_view(report, config, workflow) if report else None
    workflows = [one.name for one in ci.workflows] if ci else []
    if workflow and workflow not in workflows:
        raise unknown_filter("workflow", workflow, workflows)
    return PullPage(
        number=number,
        title=known.title,
        author=known.author,
        state=state_of(known),
        html_url=known.html_url,
        head_sha=known.head_sha,
        base_ref=known.base_ref,
        labels=list(known.labels),
        workflow=workflow,
        ci=ci,
        backends=pull_backends(backend_runs, number, known.head_sha, merge_base, config.backends.limits()),
        artifacts=artifact_rows(runs, [judged.job for judged in report.report.jobs] if report else []),
        unlisted_runs=list(map(RunLink.model_validate, unlisted)),
        merge=outlook_views(bot, repo.name, [known])[number] if known.is_open else None,
    )
