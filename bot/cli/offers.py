"""For `init`: the first configuration, and the settings that it offers, each off until it is chosen."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bot.cli.evidence_setup import started_by, suggested_tag
from bot.comments.text import count
from bot.config.triggers import Triggers

_STARTER = """\
## Lamplighter's configuration. Every key is optional, and an unknown one is an error:
## run `lamplighter check-config` after a change. `lamplighter check-config --schema` describes every key.
## To choose a setting below, remove the "# " before its lines.

commands:
  mentions: [pytorchbot, pytorchmergebot]

# status:
#   links:
#     - title: Docs preview
#       url: https://docs.example.com/{number}/

# ciflow:
#   push_tags: [ciflow/trunk]
"""
_BACKENDS = """\
## A full run checks a trunk commit with every backend suite and all of its own tests, in 60 jobs of up to an
## hour. Remove the key, and each push gets only the smoke suite, in 11 short jobs.
backends:
  full_runs_per_day: 4
"""


@dataclass(frozen=True)
class Offer:
    key: str
    summary: str
    settings: Sequence[str]
    advice: str = ""

    def commented_out(self) -> str:
        words = textwrap.fill(
            f"{self.summary} {self.advice}", 108, initial_indent="## ", subsequent_indent="## "
        )
        return "\n".join([words, f"# {self.key}:", *(f"#   {line}" for line in self.settings)]) + "\n"


def starter(offered: Sequence[Offer], *, backends: bool) -> str:
    chosen = [_STARTER, _BACKENDS] if backends else [_STARTER]
    return "\n".join([*chosen, *(offer.commented_out() for offer in offered)])


def offers(workflows: Mapping[str, Triggers]) -> list[Offer]:
    return [
        _evidence(workflows),
        Offer(
            "incidents",
            "Open an issue when trunk breaks, and find the commit. Needs the server.",
            ["mode: notify"],
            "Proof takes `evidence`. The mode `propose` also opens the revert, and `revert` also lands it.",
        ),
        Offer(
            "flakes",
            "Keep an issue for each flaky test, with a quarantine. Needs the server.",
            ["quarantine: false"],
            "With true, a test goes into quarantine as its issue opens.",
        ),
        Offer(
            "release",
            "Name the release managers, and let `release cut` set the version.",
            [
                "managers: [acme/release-managers]",
                "cut:",
                "  branch_edits:",
                r"    - {files: version.txt, regex: '^\d.*$', replace: $version}",
            ],
            "Without this, anyone with write access may decide on picks and ship, and a cut edits nothing.",
        ),
        Offer(
            "stacks",
            "Take a ghstack stack that was merged into its own bases on to trunk.",
            ["open_orig_pulls: true"],
            "Each such pull request runs CI again.",
        ),
        Offer(
            "merge",
            "Turn on `merge`, which joins GitHub's merge queue where the branch has one.",
            ["enabled: true"],
            "It needs .github/merge_rules.yaml. For a queue, require the check `Lamplighter CI`, and add "
            "`merge_group` to the `on:` of the workflows that test pull requests.",
        ),
    ]


def _evidence(workflows: Mapping[str, Triggers]) -> Offer:
    summary, budget = "Rerun failed jobs to settle what they mean. Needs the server.", "runs_per_day: 100"
    if (tag := suggested_tag(workflows)) is None:
        advice = "Add `tag: 'ciflow/trunk/{sha}'` once that starts trunk's tests and publishes nothing."
        return Offer("evidence", summary, [budget], advice)
    started = count(len(started_by(tag, workflows)), "workflow")
    advice = f"The bot also pushes this tag on trunk commits, which starts {started}."
    return Offer("evidence", summary, [f"tag: '{tag}'", budget], advice)
