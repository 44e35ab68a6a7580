"""Status items about a pull request's labels, tags and configuration."""

from collections.abc import Sequence

from bot.comments.text import block, code, listing
from bot.model.ci import CheckReport
from bot.model.notices import Notice

_LABEL_CHECK = "Lamplighter / required label"
_CONFIG_CHECK = "Lamplighter / configuration"
_MOST_NAMED = 5

REVERT_NEEDS_NO_LABEL = CheckReport(_LABEL_CHECK, "A revert needs no label", "Nothing to do.", "success")


def ciflow_waits(labels: Sequence[str], sha: str) -> Notice:
    return Notice(
        f"approve the workflows of {code(sha[:7])} to start {listing(map(code, labels))}, "
        "which runs with secrets. It then starts by itself.",
        who="Maintainer",
        blocking=True,
    )


def label_missing(bot: str, prefix: str, likely: str | None, fallback: str) -> Notice:
    command = code(f'@{bot} label "{likely or fallback}"')
    advice = f"This one looks likely: {command}" if likely else f"For example: {command}"
    return Notice(f"add a {code(prefix)} label. {advice}", who="Author", blocking=True)


def label_check(prefix: str, missing: Notice | None) -> CheckReport:
    if missing is None:
        return CheckReport(_LABEL_CHECK, f"Has a '{prefix}' label", "Nothing to do.", "success")
    return CheckReport(_LABEL_CHECK, f"Needs a '{prefix}' label", f"Please {missing.summary}", None)


def exported(revision: str) -> Notice:
    return Notice(f"This pull request was exported from another review system, as {code(revision)}.")


def would_break_config(errors: Sequence[str]) -> Notice:
    summary = f"mend the bot's configuration, which this change would break: {_errors(errors)}"
    return Notice(summary, who="Author", blocking=True)


def config_is_broken(errors: Sequence[str]) -> Notice:
    summary = f"mend the bot's configuration. Its last good version stays in force: {_errors(errors)}"
    return Notice(summary, who="Maintainer")


def config_left_out(parts: Sequence[str], named_by: str = "check-config") -> Notice:
    more = f" `lamplighter {named_by}` names all {len(parts)}." if len(parts) > _MOST_NAMED else ""
    return Notice(f"The bot's configuration works, but {_errors(parts[:_MOST_NAMED])}.{more}")


def config_check(errors: Sequence[str], left_out: Sequence[str] = ()) -> CheckReport:
    said = block("\n".join([*errors, *left_out]))
    if errors:
        return CheckReport(_CONFIG_CHECK, "The configuration would break", said, "failure")
    if left_out:
        return CheckReport(_CONFIG_CHECK, "The configuration is usable, but not all of it", said, "success")
    return CheckReport(_CONFIG_CHECK, "The configuration is usable", "Nothing to do.", "success")


def _errors(errors: Sequence[str]) -> str:
    return listing(code(error, 500) for error in errors)
