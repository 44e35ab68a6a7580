"""What commit messages say about where a change came from, and the message of a pick."""

import re
from collections.abc import Sequence

from bot.model.commits import Commit, Person

_TRAILER = re.compile(r"[\w-]+: |\(cherry picked from commit |[ \t]+\S")
_CREDIT = re.compile(r"^[\w-]+-by: .*\S", re.MULTILINE | re.IGNORECASE)
_PICKED_FROM = re.compile(r"cherry[- ]picked from(?: commit)?:? ([0-9a-f]{7,64})\b", re.IGNORECASE)
_REVERTED_COMMIT = re.compile(r"This reverts commit ([0-9a-f]{7,64})\b")
_REVERTED_PULL = re.compile(r"^Reverts (?:[\w.-]+/[\w.-]+#|#|https://\S+/pull/)(\d{1,9})\b", re.MULTILINE)
# Nothing but references: "Revert a part of #12" does not undo it.
_REVERTED_LIST = re.compile(
    r"(?:Revert|Back out)(?: PRs?)?((?:(?:,| and|, and)? [#D]\d{1,9})+)(?: \(#\d+\))?", re.IGNORECASE
)
_REVERTED_TITLE = re.compile(r'(?:\[[^\]]*\] ?)*(?:Revert|Back out) "(.+)"', re.IGNORECASE)
_QUOTED_BY_A_REVERT = re.compile(r'\b(?:revert|back out) ".+"', re.IGNORECASE)
_OWN_NUMBER = re.compile(r"\(#(\d{1,9})\)$|^Merge pull request #(\d{1,9})\b")
_RESOLVED = re.compile(
    r"^Pull[ -]Request(?:[ -]resolved)?: \S+/pull/(\d{1,9})\b", re.MULTILINE | re.IGNORECASE
)
_REVIEW_ID = re.compile(r"^(?:Differential Revision: \S*?(D\d+)|Change-Id: (I[0-9a-f]{8,}))", re.MULTILINE)
_PULL = r"(?:(?:PRs?|pull requests?) )?(?:[\w.-]+/[\w.-]+#|#|https?://\S+/pull/)\d{1,9}\b"
_PULLS = rf"{_PULL}(?:(?:,| and|, and| &)? {_PULL}){{0,50}}"
# Nothing between the verb and the number: "picks one fix from #12" does not bring it.
_DECLARED_PICK = re.compile(
    rf"(?:\b(?:cherry[- ]?pick|back-?port)(?:s|ed|ing)?|^Picks)(?: of| from| for)?:? ({_PULLS})"
    rf"|^- Prerequisites included: ({_PULLS})",
    re.IGNORECASE | re.MULTILINE,
)
_CALLS_ITSELF_A_REVERT = re.compile(r"(?:\[[^\]]*\] ?)*(?:Reverts?|Back ?out)\b", re.IGNORECASE)
_FREELY_REVERTED_COMMIT = re.compile(r"(?i:\breverts? (?:commit )?)`?([0-9a-f]{7,64})\b")
_FREELY_REVERTED_PULLS = re.compile(
    rf"(?:^[-* ]*|\bThis (?:PR |change )?)reverts? ({_PULLS})", re.IGNORECASE | re.MULTILINE
)
_CO_AUTHOR = re.compile(r"^Co-authored-by: *(\S.*?) *<([^<>\n]*)>", re.IGNORECASE | re.MULTILINE)
_DECORATION = re.compile(r"\(#\d+\)|^(?:\s*\[[^\]]*\])+|\bcherry[- ]?pick(?:ed)?\b", re.IGNORECASE)


def with_origin(message: str, sha: str) -> str:
    """`message` with the "cherry picked from" line, placed so that its trailers stay one last block.

    GitHub credits a co-author only from a last paragraph that holds nothing but trailers.
    """
    text = message.replace("\r\n", "\n").strip()
    paragraphs = re.split(r"\n(?:[ \t]*\n)+", text)
    has_trailers = len(paragraphs) > 1 and all(map(_TRAILER.match, paragraphs[-1].split("\n")))
    origin = f"(cherry picked from commit {sha})"
    if not has_trailers:
        return f"{text}\n\n{origin}\n"
    trailers = paragraphs[-1]
    return f"{text.removesuffix(trailers).rstrip()}\n\n{origin}\n\n{trailers}\n"


def crediting(message: str, commits: Sequence[Commit]) -> str:
    """The message for one commit that stands for `commits` and has the first one's author."""
    others = (commit.author for commit in commits if commit.author.email != commits[0].author.email)
    trailers = [f"Co-authored-by: {author.name} <{author.email}>" for author in others]
    trailers += [line for commit in commits for line in _CREDIT.findall(commit.message)]
    return "\n\n".join([message.strip(), "\n".join(dict.fromkeys(trailers))]).strip() + "\n"


def picked_from(message: str) -> list[str]:
    """The commit ids, perhaps abbreviated, that the message names as its originals."""
    return [sha.lower() for sha in _PICKED_FROM.findall(message)]


def pull_number(message: str) -> int | None:
    """The pull request that landed this commit."""
    if own := _OWN_NUMBER.search(message.strip().partition("\n")[0].strip()):
        return int(own[1] or own[2])
    resolved = _RESOLVED.findall(message)
    return int(resolved[-1]) if resolved else None


def announces_picks(subject: str) -> bool:
    return bool(re.search(r"\b(?:cherry[- ]?)?pick(?:s|ed)?\b|\bbackport", subject, re.IGNORECASE))


def mentions(message: str) -> tuple[list[int], list[str]]:
    """Every pull request number and commit id in the message, whatever it says of them."""
    numbers = re.findall(r"(?:#|/pull/)(\d{1,9})\b", message)
    return [int(number) for number in numbers], re.findall(r"\b[0-9a-f]{7,64}\b", message)


def cited_pulls(message: str) -> list[int]:
    """Pull requests that the message presents as its content, as opposed to ones that it merely mentions."""
    subject, _, body = message.strip().partition("\n")
    subject = _QUOTED_BY_A_REVERT.sub("", subject)
    numbers = re.findall(r"#(\d{1,9})\b" if announces_picks(subject) else r"\(#(\d{1,9})\)", subject)
    numbers += re.findall(r"(?m)^\* .*\(#(\d{1,9})\)\s*$", body)  # GitHub's list of squashed commits.
    return [int(number) for number in dict.fromkeys(numbers + _RESOLVED.findall(body))]


def declared_picks(text: str, repo: str | None = None) -> list[int]:
    """The pull requests in words such as "Cherry-pick of #8". An address counts only in `repo`."""
    return [number for found in _DECLARED_PICK.findall(text) for number in _numbers(" ".join(found), repo)]


def _numbers(references: str, repo: str | None) -> list[int]:
    found = re.findall(r"([\w.-]+/[\w.-]+)?(?:#|/pull/)(\d+)", references)
    return [
        int(number) for where, number in found if not where or where.casefold() == (repo or "").casefold()
    ]


def co_authors(message: str) -> list[Person]:
    return [Person(name, email) for name, email in _CO_AUTHOR.findall(message)]


def calls_itself_a_revert(message: str) -> bool:
    return bool(_CALLS_ITSELF_A_REVERT.match(message.lstrip()))


def review_ids(message: str) -> list[str]:
    """Phabricator's and Gerrit's ids of the change, which survive picks."""
    return [phabricator or gerrit for phabricator, gerrit in _REVIEW_ID.findall(message)]


def title(message: str) -> str:
    """What a change is called, without the number that GitHub adds."""
    subject, *rest = filter(
        None, map(str.strip, message.split("\n") if message.strip() else ["(no message)"])
    )
    if subject.startswith("Merge pull request #") and rest:
        return rest[0]
    return re.sub(r" \(#\d+\)$", "", subject)


def plain_title(subject: str) -> str:
    """A subject without what picking adds to it, for comparing."""
    return " ".join(re.findall(r"\w+", _DECORATION.sub(" ", subject).casefold()))


def reverted_commits(message: str) -> list[str]:
    worded_freely = _FREELY_REVERTED_COMMIT.findall(message) if calls_itself_a_revert(message) else []
    return _REVERTED_COMMIT.findall(message) or worded_freely


def reverted_pulls(message: str) -> list[int]:
    numbers = _REVERTED_PULL.findall(message) + re.findall(r"#(\d+)", _reverted_list(message))
    if not numbers and calls_itself_a_revert(message):
        numbers = _numbers(" ".join(_FREELY_REVERTED_PULLS.findall(message.strip().partition("\n")[2])), None)
    return [int(number) for number in dict.fromkeys(numbers)]


def reverted_reviews(message: str) -> list[str]:
    return re.findall(r"D\d+", _reverted_list(message))


def reverted_title(subject: str) -> str | None:
    found = _REVERTED_TITLE.match(subject)
    return found[1] if found else None


def is_revert_of(message: str, number: int) -> bool:
    """A revert that was pushed directly has no number of its own, only that of what it undoes."""
    title = reverted_title(message.strip().partition("\n")[0])
    return number in reverted_pulls(message) or number in cited_pulls(title or "")


def _reverted_list(message: str) -> str:
    found = _REVERTED_LIST.fullmatch(message.strip().partition("\n")[0].strip())
    return found[1] if found else ""
