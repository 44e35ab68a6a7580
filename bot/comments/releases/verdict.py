"""Whether a release can ship, and what holds it."""

import re
from collections.abc import Sequence

from bot.comments.text import bullets, code, count, link, listing, text
from bot.model.readiness import Hold
from bot.model.releases import Release

_MOST_LISTED = 20
_THE_REST = "`lamplighter release ready`"
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


def headline(release: Release) -> str:
    name = code(f"v{release.version}" if release.version and not release.published else release.branch)
    return {
        "ready": f"✅ {name} can ship",
        "held": f"⛔ {name} cannot ship yet",
        "published": f"🚀 {code(release.published or '')} is published",
        "not_judged": f"{name} has no verdict yet",
    }[release.verdict]


def says_published(table: str) -> bool:
    return bool(re.search(r"(?m)^## 🚀 .* is published$", table))


def verdict_text(release: Release, most: int = _MOST_LISTED) -> str:
    parts = [f"## {headline(release)}"]
    holds = release.holds or ()
    if release.verdict == "ready":
        parts.append(f"Nothing holds it at {release.tip}.")
    elif release.verdict == "held":
        parts.append(holding(holds, most))
    if waived := waivers(holds, most):
        parts.append(waived)
    if release.published and release.is_tracked:
        parts.append(f"{code(release.published)} is tagged already.")
    elif release.candidate and not release.published:
        stale = " The branch has moved since, so tag another before publishing."
        parts.append(
            f"The latest candidate is {code(release.candidate)}." + stale * release.candidate_is_stale
        )
    if release.unconfirmed:
        parts.append(
            f"The waivers and phases of {listing(map(text, release.unconfirmed))} do not count here: this "
            "token cannot see who is a release manager, and the bot has not confirmed it on the tracker."
        )
    return "\n\n".join(parts)


def holding(holds: Sequence[Hold], most: int = _MOST_LISTED) -> str:
    """Those that are not waived."""
    lines = [hold_line(hold) for hold in holds if not hold.waiver]
    return f"**Held by {count(len(lines), 'thing')}**\n{bullets(lines, most, see=_THE_REST)}"


def waivers(holds: Sequence[Hold], most: int = _MOST_LISTED) -> str:
    """Empty if there are none."""
    lines = [
        f"{hold_line(hold)}. {link('Waived', waiver.url)} by {text(waiver.by)}: {text(waiver.reason, 200)}"
        for hold in holds
        if (waiver := hold.waiver)
    ]
    return f"**Waived**\n{bullets(lines, most, see=_THE_REST)}" if lines else ""


def hold_line(hold: Hold) -> str:
    """It starts with the name to waive it by."""
    if not hold.names:
        return text(hold.summary, 200)
    name = hold.names[0]
    return f"{link(code(name[:10] if _COMMIT.fullmatch(name) else name), hold.url)} {text(hold.summary, 200)}"
