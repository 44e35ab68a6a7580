"""`lamplighter classify`."""

from pathlib import Path

import click

from bot.cli.reports import print_report
from bot.comments.status import Style
from bot.triage.snapshot_file import read_snapshot
from bot.triage.verdicts import classify


@click.command("classify")
@click.argument("snapshots", nargs=-1, required=True, metavar="SNAPSHOT...", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a snapshot, with every verdict.")
def command(snapshots: tuple[Path, ...], as_json: bool) -> None:
    """Judge saved CI results offline and print the status comment.

    A snapshot is a JSON file with a pull request's jobs, trunk's jobs and their logs;
    `lamplighter status --save FILE` writes one. The exit code is 0 whatever the verdicts are.
    """
    for at, path in enumerate(snapshots):
        report = classify(read_snapshot(path))
        if len(snapshots) > 1 and not as_json:
            click.echo(f"{'' if at == 0 else chr(10)}==> {path} <==")
        print_report(report, Style(), as_json=as_json)
