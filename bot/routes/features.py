"""Every feature area, in the order its handlers run."""

from bot.commands.label import label, unlabel
from bot.config.probot import PROBOT
from bot.config.schema import CONFIG
from bot.features import evidence, flakes, incidents, merge_queue, outlook, shipping, stacks
from bot.features.area import Area, On
from bot.github.events import PULL_REQUEST, PUSH
from bot.routes import backends, configuration, dashboard, lifecycle, merging, releases, triage
from bot.tasks.failures import sync_failure_notice
from bot.tasks.runner import report
from bot.tasks.tracking import outdate_config, remember_pull

_BASICS = Area(
    events=(On(PULL_REQUEST, remember_pull), On(PUSH, outdate_config)),
    commands=(label, unlabel),
    tasks=(report, sync_failure_notice),
    files=(CONFIG, PROBOT),
)

_AREAS = (
    _BASICS,
    triage.AREA,
    lifecycle.AREA,
    backends.AREA,
    releases.AREA,
    shipping.AREA,
    merging.AREA,
    stacks.AREA,
    merge_queue.AREA,
    dashboard.AREA,
    outlook.AREA,
    evidence.AREA,
    incidents.AREA,
    flakes.AREA,
)

CONFIG_FILES = tuple(file for area in _AREAS for file in area.files)
FEATURES = (*_AREAS, configuration.area_for(CONFIG_FILES))

COMMANDS = tuple(command for area in FEATURES for command in area.commands)
STATUS_HOOKS = tuple(area.status for area in FEATURES)
