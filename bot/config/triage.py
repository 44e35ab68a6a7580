"""The status comment and triage."""

from bot.config.reading import Feature


class StatusConfig(Feature):
    """The status comment."""


class TriageConfig(Feature):
    """How failures are judged."""
