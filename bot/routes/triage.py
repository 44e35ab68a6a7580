"""Routes for CI history, triage and the status comment."""

from bot.commands.ci import drci, explain, finish_ci_command, flaky, retry
from bot.config.flaky_rules import FLAKY_RULES
from bot.features.area import Area, On, Together
from bot.github.actions import WORKFLOW_JOB, WORKFLOW_RUN
from bot.github.checks import CHECK_RUN, STATUS
from bot.github.events import ISSUES, PULL_REQUEST, PUSH
from bot.tasks.context import StatusHooks
from bot.tasks.triage import backfill, hearing, status, upkeep
from bot.tasks.triage.check_runs import unlisted_check_notices
from bot.tasks.triage.flaky_rules import shared_rules_notices
from bot.tasks.triage.reading_logs import LOG_RULES
from bot.tasks.triage.retrying import rerun_jobs, retry_trunk_run

AREA = Area(
    events=(
        On(PULL_REQUEST, hearing.hear_pull),
        On(WORKFLOW_RUN, hearing.hear_run),
        On(WORKFLOW_JOB, hearing.hear_job, Together(lambda job: job.sha, hearing.hear_jobs)),
        On(CHECK_RUN, hearing.hear_check_run),
        On(STATUS, hearing.hear_status),
        On(PUSH, hearing.hear_push),
        On(ISSUES, hearing.hear_issue),
    ),
    commands=(drci, explain, retry, flaky),
    tasks=(
        status.refresh_status,
        status.rebuild_status,
        status.check_status,
        status.close_status,
        backfill.backfill_statuses,
        upkeep.follow_trunk,
        upkeep.digest_trunk_commit,
        upkeep.backfill_trunk_commit,
        upkeep.review_ci_issue,
        rerun_jobs,
        retry_trunk_run,
        finish_ci_command,
    ),
    sweeps=(upkeep.sweep_ci,),
    status=StatusHooks(notices=(unlisted_check_notices, shared_rules_notices)),
    files=(FLAKY_RULES, LOG_RULES),
)
