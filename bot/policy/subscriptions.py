"""Who subscribed to a label, and the `cc` line that tells them."""

import re
from collections.abc import Iterable, Sequence

_MENTION = r"@[A-Za-z0-9][\w-]*(?:/[\w.-]*\w)?"
_SUBSCRIPTION = re.compile(r"^[ \t]*+[*+-][ \t]++([^@\r\n]++)(@[^\r\n]*)", re.M)
_CC_LINE = re.compile(rf"^cc:?(?:[ ,]++{_MENTION})++(?=[ \t]*+\r?$)", re.M | re.I)
_NOT_PROSE = re.compile(r"^```.*?(?:^```|\Z)|<!--.*?(?:-->|\Z)", re.M | re.S)


def subscribers(listing: str, labels: Iterable[str]) -> list[str]:
    """The `@name`s that lines like `* module: arm @ada @bo` give for any of `labels`."""
    wanted = {label.casefold() for label in labels}
    return list(
        dict.fromkeys(
            name
            for label, names in _SUBSCRIPTION.findall(_prose(listing))
            if " ".join(label.split()).strip("`").casefold() in wanted
            for name in re.findall(_MENTION, names)
        )
    )


def with_cc(body: str, names: Sequence[str]) -> str:
    """`body` with `names` on its `cc` line. Nothing in it is changed or removed."""
    lines = list(_CC_LINE.finditer(_prose(body)))
    present = {name.casefold() for line in lines for name in re.findall(_MENTION, line[0])}
    missing = " ".join(name for name in names if name.casefold() not in present)
    if not missing:
        return body
    if lines:
        return f"{body[: lines[-1].end()]} {missing}{body[lines[-1].end() :]}"
    if not body:
        return f"cc {missing}"
    # After a fence or a comment that is never closed, it would tell nobody.
    return f"cc {missing}\n\n{body}" if _prose(f"{body}\n").endswith("\0") else f"{body}\n\ncc {missing}"


def _prose(text: str) -> str:
    """Blanks code and comments, where a mention tells nobody, keeping every position."""
    return _NOT_PROSE.sub(lambda match: "\0" * len(match[0]), text)
