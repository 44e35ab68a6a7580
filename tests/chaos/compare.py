"""Plays a seed's history calmly and in a storm, and says what differs."""

from collections import Counter

from tests.chaos.runs import Calm, Lagging, Storm, history_of


class Trial:
    def __init__(self, github, databases, nursery):
        self._github, self._databases, self._nursery = github, databases, nursery
        self._calm_runs = {}

    def run(self, seed, engine, folder):
        """What went wrong, and what the storm did."""
        expected = self._calm(history_of(seed), folder / "calm")
        cluster = self._databases.cluster if engine == "postgres" else None
        (folder / "storm").mkdir()
        with self._databases.fresh(engine) as url:
            storm = Storm(self._github, folder / "storm", url, seed, self._nursery, cluster)
            return _differences(expected, storm.play()), storm.struck

    def run_lagging(self, history, folder):
        """What lag alone makes go wrong. It needs no processes, and always plays out the same way."""
        expected = self._calm(history, folder / "calm")
        (folder / "lagging").mkdir()
        with self._databases.fresh("sqlite") as url:
            return _differences(expected, Lagging(self._github, folder / "lagging", url, history).play())

    def _calm(self, history, folder):
        if history not in self._calm_runs:
            folder.mkdir()
            with self._databases.fresh("sqlite") as url:
                self._calm_runs[history] = Calm(self._github, folder, url, history).play()
        return self._calm_runs[history]


def _differences(calm_run, rough_run):
    (expected, problems), (found, more) = calm_run, rough_run
    calm, rough = Counter(expected), Counter(found)
    return [
        *(f"when calm, {problem}" for problem in problems),
        *more,
        *(f"missing: {line}" for line in (calm - rough).elements()),
        *(f"extra:   {line}" for line in (rough - calm).elements()),
    ]
