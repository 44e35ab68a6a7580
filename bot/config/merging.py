"""Merging, rebasing and reverting."""

from bot.config.reading import Feature


class MergeConfig(Feature):
    """The merge command."""


class RebaseConfig(Feature):
    """The rebase command."""


class RevertConfig(Feature):
    """The revert command."""


class ViableStrictConfig(Feature):
    """The branch that follows green trunk commits."""


class LintConfig(Feature):
    """The lint command."""
