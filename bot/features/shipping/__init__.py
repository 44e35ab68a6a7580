"""Carries a release from its cut to its notes: `release cut`, `ready`, `waive`, `phase`, `rc` and `publish`.

Picks, the tracker's table and the verdict at its top are in `bot.tasks.releases`.
"""

from bot.features.area import Area
from bot.features.shipping.commands import release
from bot.features.shipping.tasks import run_release_step

AREA = Area(commands=(release,), tasks=(run_release_step,))
