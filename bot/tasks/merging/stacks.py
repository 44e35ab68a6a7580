"""Hands a merge or a rebase over to `bot.features.stacks`, which this layer cannot import."""

from dataclasses import replace

from bot.model.work import Work


def for_stack(work: Work) -> Work:
    """For the task that takes the same arguments and lock, and whose name ends in `_of_stack`."""
    return replace(work, task=f"{work.task}_of_stack")
