"""Finds what went wrong in a CI log."""

from bot.triage.logs.baseline import Baseline, read_baseline
from bot.triage.logs.engine import explain
from bot.triage.logs.masking import mask_secrets
from bot.triage.logs.rules import RuleSet

RULES_PATH = ".github/lamplighter-log-rules.yml"

__all__ = ["RULES_PATH", "Baseline", "RuleSet", "explain", "load_rules", "mask_secrets", "read_baseline"]


def load_rules(text: str, source: str) -> RuleSet:
    """The built-in rules, after those in a repository's rule file. `source` names the file in errors."""
    # Imported here because the YAML reader alone takes longer to load than most logs take to explain.
    from bot.triage.logs.rule_files import read_rules

    return read_rules(text, source)
