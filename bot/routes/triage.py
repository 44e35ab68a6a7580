"""Routes for triage."""

from bot.routes.area import Area

AREA = Area()
