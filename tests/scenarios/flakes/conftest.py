import pytest

from tests.ci_logs import log_of

TEST = "tests/ops/test_add.py::test_add"
TIMEOUT = f"FAILED {TEST} - TimeoutError: the queue stayed empty"


class Flaking:
    """A repository in which one test flakes, and the story says when."""

    test, failure = TEST, TIMEOUT

    def __init__(self, world):
        self.world = world
        world.repo.commit({"CODEOWNERS": "* @acme/core\n/tests/ops/ @ada  # The operators\n"})

    def configure(self, **settings):
        self.world.configure(f"flakes: { ({'passes': 3} | settings) }\n")
        self.land()
        return self

    def land(self, failure=None, *, then_pass=True, job="test (linux)"):
        """A trunk commit. With `failure` it fails that way, and then passes on a rerun."""
        self.world.github.advance(600)
        sha = self.world.repo.commit({"ops.py": f"# {self.world.github.now()}\n"})
        self._run(self.world.repo.start_run("ci", [job]), job, failure, then_pass)
        return sha

    def flake(self, times=3):
        return [self.land(self.failure) for _ in range(times)]

    def pull(self, failure, *, then_pass=False, job="test (linux)", **details):
        pull = self.world.open_pull(files={"ops.py": f"# {len(self.world.repo.issues)}\n"}, **details)
        self._run(pull.start_run("ci", [job]), job, failure, then_pass)
        return pull

    def verdict(self, pull):
        self.world.settle()
        return self.world.repo.checks.named(pull.head_sha, "Lamplighter CI").conclusion

    @property
    def issues(self):
        self.world.settle()
        return [one for one in self.world.repo.issues.values() if "flaky test" in one.labels]

    @property
    def issue(self):
        (issue,) = self.issues
        return self.world.thread(issue)

    def _run(self, run, job, failure, then_pass):
        if failure:
            self.world.github.advance(300)
            run.job(job).finish("failure", log=log_of(failure), minutes=5)
            self.world.settle()
            if then_pass:
                run.rerun()
        self.world.github.advance(300)
        run.finish()
        self.world.settle()


@pytest.fixture
def flaking(world):
    return Flaking(world)
