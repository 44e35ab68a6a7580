"""Plays a seed's history calmly and in a storm, and says what differs."""

from collections import Counter

from tests.chaos.runs import Calm, Storm


def faults_of(seed, engine, github, databases, nursery, folder):
    """What went wrong, and what the storm did."""
    (folder / "calm").mkdir()
    (folder / "storm").mkdir()
    with databases.fresh("sqlite") as url:
        expected, problems = Calm(github, folder / "calm", url, seed).play()
    with databases.fresh(engine) as url:
        cluster = databases.cluster if engine == "postgres" else None
        storm = Storm(github, folder / "storm", url, seed, nursery, cluster)
        found, more = storm.play()
    calm, stormy = Counter(expected), Counter(found)
    return [
        *(f"when calm, {problem}" for problem in problems),
        *more,
        *(f"missing: {line}" for line in (calm - stormy).elements()),
        *(f"extra:   {line}" for line in (stormy - calm).elements()),
    ], storm.struck
