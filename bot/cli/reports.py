"""How `classify` and `status` print a report."""

import json

import click

from bot.comments.status import Style, render_comments
from bot.model.verdicts import Report


def print_report(report: Report, style: Style, *, as_json: bool) -> None:
    comments = render_comments(report, style)
    click.echo(json.dumps(_described(report, comments)) if as_json else "\n\n".join(comments))


def _described(report: Report, comments: list[str]) -> dict[str, object]:
    return {
        "verdicts": {str(judged.job.id): judged.verdict for judged in report.jobs},
        "blocking": report.blocking,
        "untested": [judged.job.id for judged in report.untested],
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
        "comment": comments[0],
        "continuations": comments[1:],
    }
