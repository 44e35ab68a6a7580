"""How `classify` and `status` print a report."""

import json

import click

from bot.comments.status import Style, render_status
from bot.model.verdicts import Report


def print_report(report: Report, style: Style, *, as_json: bool) -> None:
    comment = render_status(report, style)
    click.echo(json.dumps(_described(report, comment)) if as_json else comment)


def _described(report: Report, comment: str) -> dict[str, object]:
    return {
        "verdicts": {str(judged.job.id): judged.verdict for judged in report.jobs},
        "blocking": report.blocking,
        "state": report.state,
        "incidents": [
            {
                "cause": incident.title,
                "verdict": incident.verdict,
                "jobs": [judged.job.id for judged in incident.jobs],
                "names": [judged.job.full_name for judged in incident.jobs],
                "evidence": incident.finding.evidence.text,
                "evidence_url": incident.finding.evidence.url,
            }
            for incident in report.incidents
        ],
        "comment": comment,
    }
