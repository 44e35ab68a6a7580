"""The shape of one feature area's tables, which `bot.features` shares."""

from bot.features.area import Area, E, On, Together

__all__ = ["Area", "E", "On", "Together"]
