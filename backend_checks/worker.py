"""One cell's process. The fork server calls `run`; `python -m backend_checks.worker JOB` does so cold."""

import faulthandler
import os
import sys

from backend_checks import source
from backend_checks.jobs import LOG_FILE, Job


def run(job: Job) -> None:
    os.chdir(job.folder)  # Some compilers drop files where they stand.
    with (job.folder / LOG_FILE).open("wb") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    faulthandler.enable()
    # Imported late: the checkout must be in place before anything imports a backend.
    from backend_checks.pipeline import Pipeline

    Pipeline(job).run()


if __name__ == "__main__":
    given = Job.model_validate_json(sys.argv[1])
    source.use_checkout(given.source)
    run(given)
