"""Routes for backends."""

from bot.routes.area import Area

AREA = Area()
