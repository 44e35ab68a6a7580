"""Routes for lifecycle."""

from bot.routes.area import Area

AREA = Area()
