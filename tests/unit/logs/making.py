"""Builds logs in GitHub Actions' form, and explains them."""

from bot.triage.logs import explain

EXIT = "##[error]Process completed with exit code 1."
WICK = "FAILED tests/test_lamp.py::test_wick - AssertionError: too short"
OIL = "FAILED tests/test_lamp.py::test_oil - KeyError: 'oil'"


def step(command, *output):
    return "\n".join(
        [
            f"##[group]Run {command.splitlines()[0]}",
            command,
            "shell: /usr/bin/bash -e {0}",
            "##[endgroup]",
            *output,
            "",
        ]
    )


def failing(*output):
    return step("make check", *output, EXIT)


def causes(log, **options):
    return explain([log.encode()], **options).causes


def texts(log, **options):
    return [cause.text for cause in causes(log, **options)]


def signatures(log, **options):
    return {cause.signature for cause in causes(log, **options)}


def looks_the_same(log, *, as_):
    """Whether every failure in `log` is specific and also in `as_`, which is what excuses a job."""
    found = explain([log.encode()])
    known = signatures(as_)
    return found.complete and all(cause.specific and cause.signature in known for cause in found.causes)
