"""Routes for releases."""

from bot.routes.area import Area

AREA = Area()
