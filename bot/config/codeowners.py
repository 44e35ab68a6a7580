"""`CODEOWNERS`, as GitHub reads it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from wcmatch import glob

from bot.config.reading import ConfigFile

_WORD = re.compile(r"(?:\\.|\S)+")


@dataclass(frozen=True, slots=True)
class OwnerRule:
    pattern: str
    owners: tuple[str, ...]
    """Empty where a rule takes an earlier one's owners away."""

    def covers(self, path: str) -> bool:
        # Brackets stand for themselves, unlike in `.gitignore`.
        body = self.pattern.strip("/").replace("[", r"\[")
        body = body if "/" in self.pattern.rstrip("/") else f"**/{body}"
        itself = [] if self.pattern.endswith("/") else [body]
        below = [] if self.pattern.endswith("/*") else [f"{body}/**"]
        return glob.globmatch(path, [*itself, *below], flags=glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX)


def parse_codeowners(text: str, _source: str) -> tuple[OwnerRule, ...]:
    lines = (_WORD.findall(re.sub(r"(^|\s)#.*", "", line)) for line in text.splitlines())
    return tuple(OwnerRule(words[0], tuple(words[1:])) for words in lines if words)


def rule_for(rules: Iterable[OwnerRule], path: str) -> OwnerRule | None:
    """The last one that matches decides."""
    return next((rule for rule in reversed(list(rules)) if rule.covers(path)), None)


CODEOWNERS = tuple(
    ConfigFile(f"{folder}CODEOWNERS", parse_codeowners) for folder in (".github/", "", "docs/")
)
"""GitHub reads the first of these that exists."""
