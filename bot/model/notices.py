"""What other features add to the status comment."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Notice:
    """An item in the status comment. It vanishes when its feature stops reporting it."""

    summary: str
    """One line of Markdown, with foreign text already escaped."""
    who: str | None = None
    """Who must act, such as "Author" or "Maintainer". None for plain information."""
    details: str = ""
    """A Markdown block. A notice with details gets a section of its own."""
    blocking: bool = False
    claim: str = ""
    """Names what it asserts that may stop being true, less any counts. It must then go at once."""
