"""Routes for merging."""

from bot.routes.area import Area

AREA = Area()
