"""Lets `Lamplighter CI` be required in GitHub's merge queue, and explains what the queue throws out.

Joining the queue is part of landing: see `bot.tasks.merging.queueing`.
"""

from bot.features.area import Area, On
from bot.features.merge_queue import tasks
from bot.github.actions import WORKFLOW_JOB, WORKFLOW_RUN
from bot.github.checks import CHECK_RUN, STATUS
from bot.github.events import PULL_REQUEST, PUSH
from bot.github.merge_queue import MERGE_GROUP

AREA = Area(
    events=(
        On(MERGE_GROUP, tasks.on_merge_group),
        On(PUSH, tasks.on_push),
        On(WORKFLOW_RUN, tasks.on_run),
        On(WORKFLOW_JOB, tasks.on_job),
        On(CHECK_RUN, tasks.on_check_run),
        On(STATUS, tasks.on_status),
        On(PULL_REQUEST, tasks.on_pull),
    ),
    tasks=(tasks.judge_queue_commit, tasks.explain_removal),
    sweeps=(tasks.follow_queue,),
)
