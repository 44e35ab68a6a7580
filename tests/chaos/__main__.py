"""The long chaos run: `python -m tests.chaos 0 200`."""

import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import closing
from pathlib import Path

import click

from bot.sim import Simulator
from tests.chaos.compare import Trial
from tests.chaos.nursery import Nursery
from tests.postgres import ENGINES, Databases


@click.command()
@click.argument("first", type=int)
@click.argument("end", type=int)
def main(first, end):
    """Plays the seeds from FIRST up to END: even ones on SQLite, odd ones on PostgreSQL.

    A seed fixes the history and the odds. Which request a fault strikes also depends on timing.
    """
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the cluster is stopped too.
    failed, strikes = [], Counter()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Simulator() as github,
        closing(Databases(Path(scratch))) as databases,
        closing(Nursery()) as nursery,
    ):
        trial = Trial(github, databases, nursery)
        for seed in range(first, end):
            folder, engine = Path(tempfile.mkdtemp(prefix=f"chaos-{seed}-")), ENGINES[seed % 2]
            try:
                faults, struck = trial.run(seed, engine, folder)
            except Exception:
                faults, struck = [traceback.format_exc()], []
            strikes.update(strike.partition(":")[0] for strike in struck)
            click.echo(f"seed {seed} on {engine}: {'FAILED' if faults else 'ok'} after {len(struck)} strikes")
            if faults:
                failed.append(seed)
                (folder / "strikes").write_text("\n".join(struck))
                (folder / "requests").write_text(
                    "\n".join(f"{r.at:%T} {r.status} {r.method} {r.path}" for r in github.requests)
                )
                click.echo("\n".join(f"  {line}" for line in (*faults, f"logs: {folder}")))
            else:
                shutil.rmtree(folder)
    click.echo(f"{end - first - len(failed)} of {end - first} seeds passed. Strikes: {dict(strikes)}")
    sys.exit(1 if failed else 0)


if __name__ == "__main__":
    main()
