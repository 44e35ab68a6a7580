"""One cell's process. The fork server calls `run`; `python -m backend_checks.worker JOB` does so cold."""

import faulthandler
import os
import sys
import traceback

from backend_checks import source, tracing
from backend_checks.jobs import LOG_FILE, Errand, Job, describe_error, not_started


def run(job: Job | Errand) -> None:
    os.chdir(job.folder)  # Some compilers drop files where they stand.
    with (job.folder / LOG_FILE).open("wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    faulthandler.enable()
    if isinstance(job, Errand):
        source.load(job.function)(job.argument)
    else:
        _run_cell(job)
    tracing.save(job.folder)


def _run_cell(job: Job) -> None:
    try:
        # Imported late: the checkout must be in place first, and its `exir` may not import at all.
        source.load("executorch.exir")
        pipeline = source.load("backend_checks.pipeline")
    except Exception as error:
        traceback.print_exc()
        job.save(not_started(job, "failed", describe_error(error)))
    else:
        pipeline.Pipeline(job).run()


if __name__ == "__main__":
    given = Job.model_validate_json(sys.argv[1])
    source.use_checkout(given.source)
    run(given)
