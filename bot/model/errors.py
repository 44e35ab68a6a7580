"""The three ways in which work stops on purpose."""

import errno

DISK_FULL = "the bot's disk is full"
DISK_FULL_SECONDS = 30


class Refusal(Exception):
    """The request cannot be done, and trying again would not help.

    The message is Markdown, with foreign text already escaped. It becomes one reply.
    """


class TryLater(Exception):
    """A passing fault: the work is rescheduled.

    `after` is a wait in seconds that the other side asked for. Such a wait is not a failed attempt.
    """

    def __init__(self, reason: str, after: float | None = None) -> None:
        super().__init__(reason)
        self.after = after


class InputError(Exception):
    """A file, setting or argument is unusable. The message is one plain line that names the cause."""


def is_disk_full(error: BaseException) -> bool:
    """Work waits for room as long as it takes, since that is no fault of its own."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
