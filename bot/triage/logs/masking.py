"""Hides credentials in text that is about to be quoted."""

import re

MASK = "***"

_TOKENS = re.compile(
    r"\b(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}|hf_[A-Za-z0-9]{20,}"
    r"|npm_[A-Za-z0-9]{30,}|pypi-[\w-]{40,}|dckr_pat_[\w-]{20,}|xox[abeprs]-[\w-]{10,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}|ya29\.[\w-]{20,}|sk-[\w-]{20,}|[rs]k_(?:live|test)_\w{16,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?)"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----(?s:.*?)(?:-----END [A-Z ]{0,40}-----|\Z)"
    # A line of a key whose header was not quoted.
    r"|(?m:^[ \t]*(?=\S{0,63}[a-z])(?=\S{0,63}[A-Z])(?=\S{0,63}\d)[A-Za-z0-9+/]{64,76}={0,2}$)",
    re.ASCII,
)
_SECRET_NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|(?:api|access|private|secret|account)[_-]?key)"
)
_LABELLED = re.compile(
    r"(?P<label>://[^\s/:@]{0,100}:(?=[^\s/]{1,500}@)|://(?=[\w-]{20,200}@))[^\s/]+(?=@)"
    r"|(?P<header>\b(?:authorization[\"']?[:=] ?[\"']?(?:(?:basic|bearer|token) )?|bearer (?=\S{16}))"
    r"|hooks\.slack\.com/services/|[?&](?:sig|signature|x-amz-signature|key)="
    rf"|--[\w-]{{0,30}}{_SECRET_NAME} (?!-))[^\s\"'&]{{4,}}"
    rf"|(?P<name>{_SECRET_NAME}(?:=|[\"']? ?[:=] ?(?=[\"'])|(?<=[_-].....): |: (?=\S{{0,40}}\d)(?=\S{{8}})))"
    r"(?:\"[^\"\n]{4,}\"|'[^'\n]{4,}'|[^\s\"'&,;]{4,})",
    re.IGNORECASE,
)


def mask_secrets(text: str) -> str:
    """`text` with tokens, keys, passwords and signed addresses replaced by `***`."""
    return _LABELLED.sub(lambda found: found[found.lastgroup or 0] + MASK, _TOKENS.sub(MASK, text))
