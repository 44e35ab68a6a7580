"""Cherry-picks and the release tracker."""

from bot.config.reading import Feature


class ReleaseConfig(Feature):
    """Cherry-picks and the release tracker."""
