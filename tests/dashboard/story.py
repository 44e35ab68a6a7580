"""One history that fills every page. Each title, name and log in it tries to be HTML."""

import json
from urllib.parse import urlencode

from backend_checks.targets import select_targets
from bot.triage.logs import explain
from tests.ci_logs import VIEW, log_of
from tests.releasing import BRANCH, PICK, Releasing, lines
from tests.world import REPO

TOKEN = "a-dashboard-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
PRIVATE = "acme/skunkworks"

HOSTILE = "\"'><img id=planted src=x onerror=alert(1)><script>alert(2)</script>"
UNBROKEN = "W" * 120
TEST_JOB = f"test {HOSTILE}"
BREAKAGE = f"FAILED tests/test_ops.py::test_add - AssertionError: {HOSTILE}"
REGRESSION = f"FAILED tests/test_ops.py::test_mul - ValueError: {HOSTILE} {UNBROKEN}"
FLAKE = f"FAILED tests/test_net.py::test_fetch - TimeoutError: {HOSTILE}"

_WORKFLOW = """
name: Backend checks
run-name: Backend checks ${{ inputs.request }}
on:
  workflow_dispatch:
    inputs: {commit: {}, pull: {}, targets: {}, suites: {}, request: {}}
"""
_JUNIT = f"""<testsuite>
<testcase classname="Ops" name="test_mul" time="2.5">
  <failure message="wrong"><![CDATA[{HOSTILE}]]></failure>
</testcase>
<testcase classname="Ops" name="test_sub" time="0.5"/>
</testsuite>"""


def signature_of(line):
    return explain([log_of(line).encode()]).causes[0].signature


def api_twin(path):
    return f"/api{path}".replace("/api/?", "/api?").rstrip("/")


class Story:
    def __init__(self, world):
        self.world, self.repo = world, world.repo
        world.restart(dashboard_token=TOKEN)
        world.configure("viable_strict: {requires: [ci]}\nincidents: {mode: notify}")
        self.release = Releasing(world)
        self.picked = self.release.land({"ops.py": lines(n5="fixed")}, title=f"Mend {HOSTILE}")
        self.pick = self.release.picked(self.picked, PICK)
        self._trunk()
        self._pull()
        self._private_repository()
        world.wait(20)
        self._withheld_write()

    @property
    def repository_pages(self):
        return [
            f"/pr/{REPO}",
            f"/pr/{REPO}/{self.pull.number}",
            f"/trunk/{REPO}",
            f"/incidents/{REPO}",
            f"/flakes/{REPO}",
            f"/causes/{REPO}",
            f"/cause/{REPO}?{urlencode({'signature': signature_of(BREAKAGE)})}",
            f"/test/{REPO}?test=test_add",
            f"/job/{REPO}?{urlencode({'job': f'ci / {TEST_JOB}'})}",
            f"/backends/{REPO}",
            f"/release/{REPO}",
            f"/release/{REPO}/{BRANCH}",
        ]

    @property
    def pages(self):
        return ["/", *self.repository_pages, "/operations", "/shadow", "/shadow/1"]

    def api(self, path):
        return self.world.web.get(api_twin(path), headers=BEARER).raise_for_status().json()

    def _trunk(self):
        self.green = self._land({".github/workflows/backend-checks.yml": _WORKFLOW})
        self._finish_backends(cycles=200)
        self.broke = self._land({"a.txt": "1"}, BREAKAGE, VIEW)
        self.fixed = self._land({"a.txt": "2"}, BREAKAGE)
        self._finish_backends(cycles=220)

    def _land(self, files, test_failure=None, lint_failure=None):
        self.world.github.advance(60)
        sha = self.repo.commit(files, message=f"Land {HOSTILE} {UNBROKEN}")
        run = self.repo.start_run("ci", [TEST_JOB, "lint"])
        for job, failure in ((TEST_JOB, test_failure), ("lint", lint_failure)):
            run.job(job).finish("failure" if failure else "success", log=log_of(failure or ""))
        self.world.settle()
        return sha

    def _pull(self):
        title, files = f"Add {HOSTILE} {UNBROKEN}", {"backends/arm/op_mul.py": "1\n"}
        self.pull = self.world.open_pull(by="maintainer", title=title, files=files)
        run = self.pull.start_run("ci", [TEST_JOB, "lint", "network"])
        run.upload(f"test-reports {HOSTILE}", {"junit.xml": _JUNIT})
        run.job(TEST_JOB).finish("failure", log=log_of(BREAKAGE), failed_step=HOSTILE)
        run.job("lint").finish("failure", log=log_of(REGRESSION))
        run.job("network").finish("failure", log=log_of(FLAKE), minutes=12)
        self.world.settle()
        run.rerun(["network"]).finish("success")
        self.repo.checks.set_status(
            self.pull.head_sha, "scanner", "success", target_url="javascript:alert(3)"
        )
        self.world.settle()
        self._finish_backends(cycles=330)
        self.pull.comment(f"@pytorchbot {HOSTILE}", by="stranger")
        self.pull.replies()

    def _finish_backends(self, cycles):
        run = self.repo.dispatched[-1]
        cost = {"partition": 0, "operator": "Add", "name": HOSTILE, "sram_bytes": 64, "macs": 0}
        cells = [
            {
                "target": target.name,
                "case": "add",
                "suites": ["smoke"],
                "status": "passed",
                "stages": {"lower": "passed", "compare": "passed"},
                "delegated": {"aten.add": 1},
                "undelegated": {HOSTILE: 1},
                "metrics": {"pte_bytes": 1000, "cycles": cycles if target.name == "arm-ethos-u55" else None},
                "operator_costs": [{**cost, "cycles": cycles}],
            }
            for target in select_targets(run.inputs["targets"].split(","))
        ]
        results = {"commit": run.inputs["commit"], "run_id": run.id, "cells": cells}
        run.upload("backend-results", {"results.json": json.dumps(results)})
        run.add_job("report").finish("success")
        self.world.settle()

    def _private_repository(self):
        private = self.world.github.create_repository(PRIVATE, {"README.md": "Hush"}, private=True)
        private.open_pull(by="maintainer", title="The secret plan", files={"plan.md": "1"})
        self.world.settle()

    def _withheld_write(self):
        self.world.restart(shadow=True)
        self.world.context().reply(
            self.pull.number, "example", f"## Withheld\n\n<details>{HOSTILE}</details>"
        )
