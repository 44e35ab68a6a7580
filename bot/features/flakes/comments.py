"""What a flaky test's issue says."""

import re
from collections import Counter

from bot.comments.text import block, code, count, link, listing, text
from bot.config.flakes import FlakesConfig
from bot.features.flakes.model import Figures, Flake, FlakyTest
from bot.model.causes import Cause
from bot.policy.harmless import harmless

_SHOWN = 5


def title(test: str) -> str:
    return harmless(f"Flaky test: {test}")


def body(test: FlakyTest, figures: Figures, config: FlakesConfig, bot: str, repo_url: str) -> str:
    flakes = figures.flakes
    pulls = len({one.pull for one in flakes} - {None})
    minutes = round(sum(one.seconds for one in flakes) / 60)
    jobs = [f"{code(name)} ({total})" for name, total in Counter(one.family for one in flakes).most_common()]
    first = figures.first_commit
    seen = f"{_commit(repo_url, first.sha)} {text(first.title, 100)}" if first else "not seen on trunk yet"
    return "\n".join(
        [
            f"{code(test.test, 500)} fails now and then, on code where it also passes.",
            "",
            f"- **Rate:** {_rate(figures)}",
            f"- **Cost:** {count(len(flakes), 'failed job')} since {flakes[0].at:%Y-%m-%d}, with "
            f"{count(minutes, 'minute')} of CI, on {count(pulls, 'pull request')}",
            f"- **Platforms:** {_some(jobs)}",
            f"- **First commit:** {seen}",
            f"- **Likely owner:** {_owners(figures.owners, config.mention_owners)}",
            f"- **Latest failures:** {', '.join(_place(one) for one in reversed(flakes[-_SHOWN:]))}",
            "",
            *_quarantine(test, flakes, bot),
            "",
            f"This closes by itself after {count(config.passes, 'pass', 'passes')} in a row on trunk "
            f"({figures.passes} at the last count).",
        ]
    )


def quarantined(test: FlakyTest, passes: int) -> str:
    return "\n".join(
        [
            f"{code(test.test)} is in quarantine (#{test.number}). It still runs, and only this is excused:",
            "",
            _failures(test.known),
            "",
            f"That ends after {count(passes, 'pass', 'passes')} in a row on trunk.",
        ]
    )


def mended(test: FlakyTest, passes: int) -> str:
    return f"It has passed {count(passes, 'time')} in a row on trunk. {_closing(test)}"


def forgotten(test: FlakyTest, days: int) -> str:
    return f"It has not failed in {days} days, though its jobs ran too seldom to prove it. {_closing(test)}"


def relapsed(flakes: list[Flake]) -> str:
    return f"It is flaking again: {', '.join(_place(one) for one in reversed(flakes[-_SHOWN:]))}."


def which_test(typed: str, candidates: list[str]) -> str:
    if not typed:
        return "name a test, or give this command on a flaky test's issue."
    if candidates:
        return f"{code(typed)} could be {_some([code(one) for one in candidates], 'or')}. Name one of them."
    return f"no flake of {code(typed)} is on record, so there is no known failure to excuse."


def _closing(test: FlakyTest) -> str:
    ended = "Its quarantine has ended. " if test.known else ""
    return f"{ended}I will reopen this if it keeps flaking again."


def _quarantine(state: FlakyTest, flakes: tuple[Flake, ...], bot: str) -> list[str]:
    if not state.known:
        offer = f"A maintainer can quarantine it with {code(f'@{bot} quarantine')}. It would keep running."
        return [block(flakes[-1].cause.text, limit=1000), "", offer]
    by = f"by {text(state.quarantined_by)}" if state.quarantined_by else "by this repository's settings"
    return [
        f"**In quarantine** {by}. It still runs, and only this is excused:",
        "",
        _failures(state.known),
        "",
        "A pull request that says it fixes this issue gets no excuse from the quarantine. "
        f"{code(f'@{bot} quarantine --undo')} ends it.",
    ]


def _failures(known: tuple[Cause, ...]) -> str:
    return block("\n".join(one.text[:400] for one in known))


def _rate(figures: Figures) -> str:
    if not figures.trunk_runs:
        return "unknown, as its jobs have not run on trunk"
    share = figures.trunk_failures / figures.trunk_runs
    return f"{figures.trunk_failures} of {count(figures.trunk_runs, 'run')} on trunk ({share:.0%})"


def _owners(owners: tuple[str, ...], notify: bool) -> str:
    named = [
        one if notify and re.fullmatch(r"@[\w-]+(/[\w.-]+)?", one, re.ASCII) else code(one) for one in owners
    ]
    return f"{_some(named)}, by `CODEOWNERS`" if named else "nobody in `CODEOWNERS`"


def _place(flake: Flake) -> str:
    # Not as a reference, which would put a line on that pull request.
    return link(f"pull request {flake.pull}" if flake.pull else f"trunk at {flake.sha[:7]}", flake.url)


def _commit(repo_url: str, sha: str) -> str:
    return link(code(sha[:7]), f"{repo_url}/commit/{sha}")


def _some(items: list[str], conjunction: str = "and") -> str:
    more = [f"{len(items) - _SHOWN} more"] if len(items) > _SHOWN else []
    return listing([*items[:_SHOWN], *more], conjunction)
