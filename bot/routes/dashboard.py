"""Routes that gather what only the dashboard shows."""

from bot.features.area import Area, On
from bot.github.actions import WORKFLOW_RUN
from bot.tasks.artifacts import keep_artifacts, note_run, sweep_artifacts

AREA = Area(events=(On(WORKFLOW_RUN, note_run),), tasks=(keep_artifacts,), sweeps=(sweep_artifacts,))
