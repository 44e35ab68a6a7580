"""A made-up history of a busy repository, for the dashboard's benchmark."""

import hashlib
import json
import random
import sys
from dataclasses import replace
from datetime import timedelta
from itertools import count

from sqlalchemy import insert

from backend_checks.results import CellResult, Metrics, OperatorCost, Results
from backend_checks.targets import BUILT_IN
from bot.comments.status import Style, counts, render_status
from bot.model.artifacts import CaseResult, JUnitResults, KeptArtifact, RunArtifacts
from bot.model.backends import BackendRequest, BackendRun
from bot.model.causes import Cause, Explanation
from bot.model.ci import Artifact, Job, Run, TrunkCommit
from bot.model.merging import HeldCommit, Unmet, ViableStanding
from bot.model.pulls import Pull, Repository
from bot.model.readiness import Hold, HoldKind
from bot.model.releases import AuditFinding, Concern, Entry, PickState, Release, Row
from bot.model.snapshots import Snapshot, Subject
from bot.model.work import Work
from bot.store.artifacts import ArtifactStore
from bot.store.backends import BackendRuns
from bot.store.ci import CiHistory
from bot.store.commands import commands
from bot.store.excuses import ExcusedCause, TrackRecord
from bot.store.failures import Failures
from bot.store.pulls import PullIndex
from bot.store.releases import Releases
from bot.store.reports import Reports, StoredReport
from bot.store.repositories import Repositories
from bot.store.shadow import WithheldWrites
from bot.store.trunk import TrunkCommits
from bot.store.viable import ViableRecord
from bot.triage.reported_tests import reported_tests
from bot.triage.verdicts import classify

REPO = "acme/widgets"
SITE = f"https://github.example/{REPO}"
ORDINARY_PULL, HUGE_PULL = 1, 2

_WORKFLOWS = ("pull", "trunk", "lint", "apple", "android", "arm")
_JOBS_A_WORKFLOW = 50
_DAYS = 90
_OPEN_PULLS = 300
_AUTHORS = ("ada", "bao", "chidi", "dagny", "emre")
_OPERATORS = ("Conv2D", "DepthwiseConv2D", "Add", "Rescale", "AvgPool")


def sha_of(name):
    return hashlib.sha1(str(name).encode()).hexdigest()


def failure(name):
    test = f"test/test_ops.py::test_{name}"
    text = f"FAILED {test} - AssertionError: tensors differ by 0.031"
    context = tuple(f"  File 'test/test_ops.py', line {40 + line}, in compare_outputs" for line in range(8))
    excerpt = "\n".join([*context, text, "1 failed, 212 passed"])
    cause = Cause(900, text, f"test:{name}", "test", excerpt, test=test, report=(text,), nearby=context)
    return Explanation((cause,), reached_tests=True)


def report_of(job):
    """The JUnit report names the same test, in its own spelling."""
    logged = job.causes[0]
    name = f"test.test_ops::{logged.test.partition('::')[2]}"
    return reported_tests([JUnitResults(212, 1, failures=(CaseResult(name, 2.5, "differ", logged.excerpt),))])


class History:
    def __init__(self, services):
        self._services, self._db, self._now = services, services.db, services.clock()
        self._ci, self._record = CiHistory(self._db, REPO), TrackRecord(self._db, REPO)
        self._random = random.Random(7)
        self._ids = count(1)
        self.commits = []
        """Trunk's, newest first."""
        self.flakes = []
        """Each job that passed on a rerun, with its pull request."""

    def fill(self, jobs):
        """Two fifths of the jobs are on trunk and the rest on pull requests, 300 a commit, over 90 days."""
        commits = -(-jobs // (len(_WORKFLOWS) * _JOBS_A_WORKFLOW))
        Repositories(self._db).watch(Repository(REPO, "main", False, SITE, f"{SITE}.git"), self._now)
        base = self._trunk(commits * 2 // 5)
        self._pulls(commits - commits * 2 // 5, base)
        with self._db.write():
            self._backends()
            self._releases()
            self._operations()

    def _trunk(self, total):
        commits, recent = self.commits, []
        for age in reversed(range(total)):
            _progress("trunk commits", total - age, total)
            at = self._now - timedelta(days=_DAYS * age / total, minutes=50)
            title = f"Lower operator {total - age} without a copy"
            commit = TrunkCommit(sha_of(f"trunk {age}"), title, self._random.choice(_AUTHORS), at, 300 + age)
            # One cause is older than a page, one was fixed, one comes back, one took a whole workflow.
            broken = {("arm", 3): "quantized_softmax"} if age < 45 else {}
            broken |= {("pull", 7): "conv_padding", ("pull", 8): "conv_padding"} if 4 <= age < 9 else {}
            broken |= {("apple", job): "clone" for job in range(_JOBS_A_WORKFLOW) if age in (12, 13)}
            broken |= {("lint", 1): "imports"} if age % 40 in (30, 31, 32) else {}
            with self._db.write():
                jobs = self._run_ci(commit.sha, at, broken, pull=None)
            commits.insert(0, commit)
            recent += jobs if age in (4, 5) else []
        TrunkCommits(self._db, REPO).follow(commits)
        held = tuple(HeldCommit(one.sha, one.title, (Unmet("pull", "failure", SITE),)) for one in commits[:3])
        standing = ViableStanding(
            "viable/strict", commits[3].sha, commits[3].committed_at, 3, self._now, held
        )
        ViableRecord(self._db, REPO).save(standing)
        return recent

    def _pulls(self, total, base):
        for number in range(1, total + 1):
            _progress("pull requests", number, total)
            at, sha = self._now - timedelta(days=_DAYS * number / total), sha_of(number)
            broken = {("arm", 3): "quantized_softmax", ("pull", 20): "layer_norm", ("pull", 21): "layer_norm"}
            broken |= {("android", job): f"own_{number}_{job}" for job in range(5)}
            width = _JOBS_A_WORKFLOW
            if number == HUGE_PULL:
                width = 2000 // len(_WORKFLOWS) + 1
                broken = {(name, job): f"kernel_{job % 100}" for name in _WORKFLOWS for job in range(width)}
            with self._db.write():
                jobs = self._run_ci(sha, at, broken, number, width)
                PullIndex(self._db, REPO).save(self._pull(number, at))
                if number <= _OPEN_PULLS:
                    self._report(number, jobs, base, at)
                else:
                    broke = sha_of("trunk 44") if number % 150 == 0 else None
                    cause = failure("timing_0").causes[0]
                    excused = ExcusedCause(number, cause.signature, cause.text, "flaky", sha, at, broke)
                    self._record.add_excused([excused])

    def _pull(self, number, at):
        is_open = number <= _OPEN_PULLS
        return Pull(
            number=number,
            title=f"Support strided views in kernel {number}",
            body="What this changes, and why. " * 50,
            author=self._random.choice(_AUTHORS),
            is_open=is_open,
            draft=False,
            labels=("module: kernels",),
            html_url=f"{SITE}/pull/{number}",
            updated_at=at,
            head_sha=sha_of(number),
            head_ref="work",
            head_repo=REPO,
            head_clone_url=None,
            base_ref="main",
            base_sha=sha_of("trunk 0"),
            from_fork=False,
            merged=not is_open,
            merge_commit=None,
        )

    def _report(self, number, jobs, base, at):
        subject = Subject(number, "ada", sha_of(number), sha_of("trunk 5"), repo_url=SITE)
        report = classify(Snapshot(subject, tuple(jobs), tuple(base) if number <= HUGE_PULL else ()))
        Reports(self._db, REPO).save(StoredReport(report, "main", at, at), counts(report))
        cause = failure("layer_norm").causes[0]
        cases = tuple(
            CaseResult(f"test_ops::test_norm_{n}", 2.5, cause.text, cause.excerpt) for n in range(5)
        )
        tests = JUnitResults(4000, 5, 12, 800, cases, cases)
        kept = [
            KeptArtifact(Artifact(n, f"test-reports-{n}", 90_000, False), 1, tests if n < 10 else None)
            for n in range(50)
        ]
        found = RunArtifacts(jobs[0].run_id, 1, "pull", SITE, tuple(kept))
        ArtifactStore(self._db, REPO).save(subject.head_sha, found, at)

    def _run(self, workflow, sha, at, event):
        return Run(
            next(self._ids), workflow, "ci.yml", sha, "main", event, 1, "completed", "success", SITE, at, at
        )

    def _run_ci(self, sha, at, broken, pull, width=_JOBS_A_WORKFLOW):
        """Two jobs in a hundred fail by chance, and pass on a rerun."""
        jobs, flakes = [], []
        for workflow in _WORKFLOWS:
            run = self._run(workflow, sha, at, "pull_request" if pull else "push")
            for index in range(width):
                job = self._job(run, index)
                if cause := broken.get((workflow, index)):
                    job = replace(job, conclusion="failure", failed_step="Test", explanation=failure(cause))
                elif self._random.random() < 0.02:
                    flake = failure(f"timing_{int(self._random.expovariate(1 / 40))}")
                    flakes.append(replace(job, conclusion="failure", failed_step="Test", explanation=flake))
                    job, run = replace(job, id=next(self._ids), attempt=2), replace(run, attempt=2)
                jobs.append(job)
            self._ci.save_run(run, on_trunk=pull is None)
        jobs += flakes
        self._ci.save_jobs(jobs)
        for job in jobs:
            if job.explanation:
                self._ci.save_explanation(job, job.explanation, at)
                self._ci.save_report(job, report_of(job), at)
        self.flakes += [(job, pull) for job in flakes]
        self._record.add_flakes([(job, job.causes[0]) for job in flakes], pull, at)
        return jobs

    def _job(self, run, index):
        job_id, at = next(self._ids), run.created_at
        return Job(
            id=job_id,
            workflow=run.workflow,
            name=f"test-models (model{index}, linux.2xlarge) / linux-job",
            sha=run.sha,
            status="completed",
            conclusion="success",
            run_id=run.id,
            event=run.event,
            html_url=f"{SITE}/actions/runs/{run.id}/job/{job_id}",
            runner="linux.2xlarge",
            created_at=at,
            started_at=at,
            completed_at=at + timedelta(minutes=self._random.randint(3, 45)),
        )

    def _backends(self):
        store = BackendRuns(self._db, REPO)
        subjects = [(None, sha_of(f"trunk {age}"), age) for age in range(100)]
        for number, sha, age in [*subjects, *((n, sha_of(n), -20) for n in (ORDINARY_PULL, HUGE_PULL))]:
            request = BackendRequest(number, sha, ("arm",), ("operators", "models"))
            run = self._run("backends", sha, self._now - timedelta(hours=3 * abs(age)), "workflow_dispatch")
            cells = tuple(_cell(target.name, case, age) for target in BUILT_IN for case in range(32))
            store.see(request, run)
            store.conclude(BackendRun(request, run.created_at, run, Results(cells=cells)))

    def _releases(self):
        rows = tuple(
            Row(
                Entry((900 + n,), (), (1900 + n,), "regression", self._random.choice(_AUTHORS), SITE),
                self._random.choice([*PickState, *[PickState.LANDED] * 20]),
                f"Mend the stride of kernel {n}",
                commits=(sha_of(f"pick {n}"),),
            )
            for n in range(300)
        )
        findings = tuple(AuditFinding(concern, "Mend the stride of kernel 4", 904) for concern in Concern)
        holds = tuple(
            Hold(HoldKind.PICK, f"pick:{n}", f"#{900 + n} is not on the branch", (f"#{900 + n}",), SITE)
            for n in range(80)
        )
        for minor in range(12):
            release = Release(f"release/1.{minor}", sha_of(minor), self._now, 50, SITE, None, rows, findings)
            Releases(self._db, REPO).save(
                replace(release, holds=holds, version=f"1.{minor}.0", is_tracked=True)
            )

    def _operations(self):
        given = {
            "repo": REPO,
            "position": 0,
            "line": "merge",
            "html_url": SITE,
            "claimed_by": "",
            "outcome": "done",
        }
        rows = [
            {
                "source": str(n),
                "number": n,
                "author": _AUTHORS[n % 5],
                "written_at": self._now - timedelta(minutes=n),
            }
            for n in range(50_000)
        ]
        with self._db.write() as connection:
            connection.execute(insert(commands), [given | row for row in rows])
        longest = render_status(Reports(self._db, REPO).get(HUGE_PULL).report, Style())
        WithheldWrites(self._db).add(REPO, "POST issues/2/comments", json.dumps({"body": longest}), self._now)
        for number in range(1, 5001):
            work = Work("refresh_status", REPO, {"number": number})
            self._services.queue.add(work, delay=3600)
            WithheldWrites(self._db).add(
                REPO, f"POST issues/{number}/comments", '{"body": "## CI passed"}', self._now
            )
            if number <= 500:
                Failures(self._db).add(work, "GitHub answered 502", self._now)


def _cell(target, case, age):
    is_model, on_npu = case < 3, "ethos" in target
    scale = (1000 if is_model else 1) * (1 + (100 - age) // 15 / 50 if case % 4 == 0 else 1)
    costs = tuple(
        OperatorCost(
            partition=0,
            operator=_OPERATORS[n % 5],
            name=f"layer_{n}",
            cycles=90_000 // (n + 1),
            sram_bytes=4096,
            macs=n,
        )
        for n in range(100 if is_model else 2)
    )
    return CellResult(
        target=target,
        case=f"model{case}" if is_model else f"operator{case}",
        suites=("models",) if is_model else ("operators",),
        status="passed",
        stages={"lower": "passed", "compare": "passed"},
        delegated={f"aten.op{case + n}.default": 2 for n in range(20 if is_model else 1)},
        undelegated={"aten.copy.default": 1} if case % 7 == 0 else {},
        metrics=Metrics(pte_bytes=int(4000 * scale), cycles=int(900 * scale) if on_npu else None),
        operator_costs=costs if on_npu else (),
    )


def _progress(what, done, total):
    if done % 100 == 0 or done == total:
        print(f"{what}: {done:,} of {total:,}", file=sys.stderr)
