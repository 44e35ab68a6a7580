"""Estimates how the log engine does on projects that its rules were not written for.

python -m benchmarks.log_rules CASES [--pairs PATTERN]... [--misses]

CASES has a JSON object a line: `set`, `log` (beside CASES, in a folder for each project) and `accept`, the
labelled ranges of lines. Each PATTERN names snapshots of one failed job, whose merge base has one of those
logs. Each project is scored without the rules that give the first cause in that project alone.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cache, partial
from glob import glob
from pathlib import Path

import click

from bot.model.causes import Explanation
from bot.triage.logs import RuleSet, explain
from bot.triage.logs.findings import examine
from bot.triage.logs.reading import Reader
from bot.triage.logs.relation import compare
from bot.triage.logs.rules import Rule, built_in_rules
from bot.triage.logs.steps import read_steps

Read = Callable[[Path], Explanation]


def explained(rules: RuleSet, log: Path) -> Explanation:
    return explain([log.read_bytes()], rules=rules)


def deciding_rule(log: Path) -> Rule | None:
    rules = built_in_rules()
    first = next(iter(explained(rules, log).causes), None)
    steps = read_steps(Reader([log.read_bytes()]).windows(), rules)
    near = (hit for step in steps for hit in step.hits if first and abs(hit.line - first.line) < 5)
    return next((hit.rule for hit in near if first and examine(hit).line == first.line), None)


def is_excused(read: Read, head: Path, base: Path) -> bool:
    ours = read(head)
    return ours.complete and bool(ours.causes) and all(compare(one, read(base)).same for one in ours.causes)


def logs_of(snapshot: Path) -> tuple[Path, Path]:
    given = json.loads(snapshot.read_text())
    head, base = ((snapshot.parent / given[key][0]["log_file"]).resolve() for key in ("jobs", "trunk_jobs"))
    return head, base


@click.command(help=__doc__)
@click.argument("cases", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--pairs", "patterns", multiple=True, metavar="PATTERN", help="Count how many are excused.")
@click.option("--misses", is_flag=True, help="List each log whose cause is not found.")
def main(cases: Path, patterns: tuple[str, ...], misses: bool) -> None:
    labelled = {
        (cases.parent / case["log"]).resolve(): case
        for case in map(json.loads, cases.read_text().splitlines())
        if "baseline" not in case
    }
    projects = defaultdict(list)
    for log in labelled:
        projects[log.parent].append(log)
    pairs = defaultdict(list)
    for pattern in patterns:
        for head, base in map(logs_of, map(Path, sorted(glob(pattern)))):  # noqa: PTH207
            pairs[base].append((pattern, head))
    deciding = {project: set(map(deciding_rule, logs)) for project, logs in projects.items()}
    users = Counter(rule for rules in deciding.values() for rule in rules)

    outcomes = defaultdict(list)
    every = built_in_rules()
    for project, logs in projects.items():
        others = [rule for rule in every.rules if rule not in deciding[project] or users[rule] > 1]
        read = cache(partial(explained, RuleSet(others, every.keywords)))
        for log in logs:
            first = next(iter(read(log).causes), None)
            found = any(first and low <= first.line <= high for low, high in labelled[log]["accept"])
            outcomes[f"{labelled[log]['set']}, found"].append(found)
            if misses and not found:
                click.echo(f"{labelled[log]['log']}: {first and (first.line, first.text[:100])}")
            for pattern, head in pairs[log]:
                outcomes[f"{pattern}, excused"].append(is_excused(read, head, log))
    for name, results in outcomes.items():
        click.echo(f"{name}: {sum(results)} of {len(results)} ({sum(results) / len(results):.1%})")


if __name__ == "__main__":
    main()
