"""Finds what went wrong in a CI log."""

from bot.triage.logs.engine import Baseline, RuleSet, explain, load_rules, read_baseline
from bot.triage.logs.masking import mask_secrets

RULES_PATH = ".github/lamplighter-log-rules.yml"

__all__ = ["RULES_PATH", "Baseline", "RuleSet", "explain", "load_rules", "mask_secrets", "read_baseline"]
