"""Hides credentials in text that is about to be quoted."""

import re
from functools import cache

from bot.triage.logs.searching import PatternSet

MASK = "***"

_TOKEN_FORMS = (
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{20,}"
    r"|npm_[A-Za-z0-9]{30,}|pypi-[\w-]{40,}|dckr_pat_[\w-]{20,}|xox[abeprs]-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}|ya29\.[\w-]{20,}|sk-[\w-]{20,}|[rs]k_(?:live|test)_\w{16,}"
    r"|eyJ[\w-]{8,2000}\.[\w-]{8,}(?:\.[\w-]*)?"
)
_TOKEN = re.compile(
    rf"(?<![A-Za-z0-9])(?:{_TOKEN_FORMS})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z)"
    # A line of a key whose header was not quoted.
    r"|(?m:^[ \t]{0,40}(?=\S{0,63}[a-z])(?=\S{0,63}[A-Z])(?=\S{0,63}\d)[A-Za-z0-9+/]{64,76}={0,2}$)",
    re.ASCII,
)
_ADDRESS_LOGIN = re.compile(r"(?P<label>://(?:[^\s/:@]{0,100}:|(?=[\w-]{20,200}@)))[^\s/]{1,500}(?=@)")

_NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret|account)[_-]?key)"
)
_LABELS = (
    r"\bauthorization[\"']?[:=] ?[\"']?(?:(?:basic|bearer|token) )?",
    r"\bbearer (?=\S{16})",
    r"hooks\.slack\.com/services/",
    r"[?&](?:sig|signature|x-amz-signature|key)=",
    r"\bcurl [^\n]{0,200}?(?<!\S)(?:-u|--user) [\"']?[^\s:]{1,100}:",
    r"\b(?:sshpass|login) (?:[^\n]{0,200}? )?-p ",
    r"\bcookie: [\w-]{1,100}=",
    r"(?-i:[A-Z]_(?:KEY|KEY_BASE|PAT|PASS|PWD)|\b_auth)=(?!=)",
    rf"<{_NAME}>",
    rf"--[\w-]{{0,30}}{_NAME} (?!-)",
    rf"{_NAME}(?:=(?!=)|[\"']? ?[:=] ?(?=[\"']))",
    # After a colon, only what is plainly a value: "TOKEN: parameter not set" is a message.
    rf"{_NAME}: (?:(?=\S{{0,40}}\d)(?=\S{{8}})|(?<! token: )(?=\S{{1,200}}$))",
)
_LABELLED = re.compile(
    rf"(?P<label>{'|'.join(_LABELS)})(?:\"[^\"\n]{{4,}}\"|'[^'\n]{{4,}}'|[^\s\"'&,;]{{4,}})",
    re.IGNORECASE | re.MULTILINE,
)
# Most text holds nothing of the sort, which RE2 finds out far sooner than the patterns above.
_ANY_TOKEN = (
    r"gh[pousr]_|_pat_|glpat-|hf_|npm_|pypi-|xox.-|AKIA|ASIA|AIza|ya29\.|sk-|k_live_|k_test_|eyJ|PRIVATE KEY"
    r"|[A-Za-z0-9+/]{64}"
)
_ANY_LABEL = (
    rf"(?i){_NAME}[=:\"' >]|authorization|bearer |hooks\.slack|sig=|signature=|key=|curl | -p |cookie: "
    r"|_(base|pat|pass|pwd|auth)="
)


@cache
def _signs() -> PatternSet:
    return PatternSet([_ANY_TOKEN, _ANY_LABEL])


def mask_secrets(text: str) -> str:
    """`text` with tokens, keys, passwords and signed addresses replaced by `***`."""
    raw = text.encode(errors="replace")
    signs = _signs().matching(raw)
    if 0 in signs:
        text = _TOKEN.sub(MASK, text)
    if b"@" in raw:
        text = _ADDRESS_LOGIN.sub(rf"\g<label>{MASK}", text)
    if 1 in signs:
        text = _LABELLED.sub(rf"\g<label>{MASK}", text)
    return text
