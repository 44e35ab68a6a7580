"""What happens to a pull request while it is open."""

from bot.config.reading import Feature


class CiflowConfig(Feature):
    """Tags that follow ciflow labels."""


class AutolabelConfig(Feature):
    """Labels from changed paths and titles."""


class SubscriptionsConfig(Feature):
    """The cc line."""


class RequirementsConfig(Feature):
    """What a pull request must have."""
