"""The three ways in which work stops on purpose."""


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
