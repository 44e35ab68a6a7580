"""Plays a seed's history calmly and in a storm, and says what differs."""

from collections import Counter

from tests.chaos.runs import Calm, Storm, history_of


class Trial:
    def __init__(self, github, databases, nursery):
        self._github, self._databases, self._nursery = github, databases, nursery
        self._calm_runs = {}

    def run(self, seed, engine, folder):
        """What went wrong, and what the storm did."""
        expected, problems = self._calm(history_of(seed), folder / "calm")
        cluster = self._databases.cluster if engine == "postgres" else None
        (folder / "storm").mkdir()
        with self._databases.fresh(engine) as url:
            storm = Storm(self._github, folder / "storm", url, seed, self._nursery, cluster)
            found, more = storm.play()
        calm, stormy = Counter(expected), Counter(found)
        return [
            *(f"when calm, {problem}" for problem in problems),
            *more,
            *(f"missing: {line}" for line in (calm - stormy).elements()),
            *(f"extra:   {line}" for line in (stormy - calm).elements()),
        ], storm.struck

    def _calm(self, history, folder):
        if history not in self._calm_runs:
            folder.mkdir()
            with self._databases.fresh("sqlite") as url:
                self._calm_runs[history] = Calm(self._github, folder, url, history).play()
        return self._calm_runs[history]
