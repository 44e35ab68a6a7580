"""Backend checks."""

from bot.config.reading import Feature


class BackendsConfig(Feature):
    """Backend checks."""
