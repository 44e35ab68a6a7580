"""Which labels a pull request's paths, branches and title call for."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from bot.config.labeler import Conditions, FileGlobs, Match, OldMatch
from bot.config.patterns import paths_matching, regex_matches
from bot.model.pulls import ChangedFiles, IssueChange, Pull


def labels_called_for(
    pull: Pull, files: ChangedFiles, rules: Mapping[str, Sequence[Match]], titles: Mapping[str, Sequence[str]]
) -> list[str]:
    by_rule = [label for label, matches in rules.items() if _holds(matches, pull, files)]
    by_title = [
        label for label, patterns in titles.items() if any(regex_matches(p, pull.title) for p in patterns)
    ]
    return list(dict.fromkeys(by_rule + by_title))


def removed_labels(history: Iterable[IssueChange]) -> set[str]:
    """In lower case. The bot removes a label only when told to, so every removal was a person's."""
    return {change.label.casefold() for change in history if change.kind == "unlabeled" and change.label}


def with_prefix(labels: Iterable[str], prefix: str) -> list[str]:
    return [label for label in labels if label.casefold().startswith(prefix.casefold())]


def likely_label(candidates: Sequence[str], prefix: str, pull: Pull, paths: Sequence[str]) -> str | None:
    """The candidate whose topic is named most by the pull request's labels, title and directories."""
    said = [_words(" ".join(pull.labels)), _words(pull.title)]
    folders = [_words(path.rpartition("/")[0]) for path in paths]

    def score(label: str) -> float:
        topic = _words(label[len(prefix) :]) - {"none"}
        share = sum(bool(topic & words) for words in folders) / max(1, len(folders))
        return sum(bool(topic & words) for words in said) + 1.5 * share

    best = max(candidates, key=score, default=None)
    return best if best and score(best) > 0 else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", text.casefold()))


def _holds(matches: Sequence[Match], pull: Pull, files: ChangedFiles) -> bool:
    """Each entry of the old format is enough by itself. Those of the new one count together."""
    groups: list[list[Match]] = [[match] for match in matches if isinstance(match, OldMatch)]
    groups.append([match for match in matches if not isinstance(match, OldMatch)])
    return any(_hold_together(entries, pull, files) for entries in groups)


def _hold_together(matches: Sequence[Match], pull: Pull, files: ChangedFiles) -> bool:
    """Every `any` and `all` must hold. Conditions outside them form one more `any`."""

    def outcomes(group: Iterable[Conditions]) -> list[bool]:
        return [outcome for conditions in group for outcome in _outcomes(conditions, pull, files)]

    loose = outcomes(matches)
    groups = [any(loose)] if loose else []
    groups += [any(outcomes(match.any_of)) for match in matches if match.any_of]
    groups += [all(outcomes(match.all_of)) for match in matches if match.all_of]
    return bool(groups) and all(groups)


def _outcomes(conditions: Conditions, pull: Pull, files: ChangedFiles) -> Iterator[bool]:
    for globs in conditions.changed_files:
        yield from _file_outcomes(globs, files)
    for patterns, branch in (
        (conditions.head_branch, pull.head_ref),
        (conditions.base_branch, pull.base_ref),
    ):
        yield from (regex_matches(pattern, branch) for pattern in patterns)


def _file_outcomes(globs: FileGlobs, files: ChangedFiles) -> Iterator[bool]:
    def matched(patterns: Sequence[str]) -> list[set[str]]:
        return [paths_matching(pattern, files.paths) for pattern in patterns]

    def is_everything(paths: set[str]) -> bool:
        return files.complete and bool(paths) and paths == set(files.paths)

    if globs.any_glob_to_any_file:
        yield any(matched(globs.any_glob_to_any_file))
    if globs.all_globs_to_any_file:
        yield bool(set.intersection(*matched(globs.all_globs_to_any_file)))
    if globs.any_glob_to_all_files:
        yield any(map(is_everything, matched(globs.any_glob_to_all_files)))
    if globs.all_globs_to_all_files:
        yield all(map(is_everything, matched(globs.all_globs_to_all_files)))
