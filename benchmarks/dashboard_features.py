"""What the optional features would have stored over the benchmark's history."""

from dataclasses import replace
from datetime import timedelta

from benchmarks.dashboard_history import REPO, SITE, failure, sha_of
from bot.config.schema import CONFIG
from bot.features.evidence.model import TRUNK, Experiment, Hit, Stage, Want
from bot.features.evidence.store import Experiments, Hits
from bot.features.flakes.model import Flake, FlakyTest
from bot.features.flakes.store import Flakes, FlakyTests
from bot.features.incidents.model import Blame, Ending, Incident, Kind, Posted, Proof, Result, Trying
from bot.features.incidents.store import Blames, Incidents
from bot.features.merge_queue.model import QueueCommit
from bot.features.merge_queue.store import QueueCommits
from bot.features.outlook.model import Answer, Basis, MergeState, Outlook
from bot.features.outlook.store import Outlooks
from bot.model.pulls import Issue
from bot.model.snapshots import FlakyMark
from bot.store.marks import FlakyMarks, HonouredIssues
from bot.store.pulls import PullIndex
from bot.store.repositories import Repositories, StoredFile

_CONFIG = "flakes: {}\nincidents: {mode: notify}\nevidence: {}\nviable_strict: {requires: [pull]}\n"
_OPEN_INCIDENTS = ("quantized_softmax", *(f"kernel_{n}" for n in range(9)))


def fill_features(services, history):
    db, now = services.db, services.clock()
    with db.write():
        Repositories(db).save_file(REPO, CONFIG.path, StoredFile(0, _CONFIG, None))
        _flakes(db, now, history.flakes)
        _evidence(db, now, history.flakes)
        _incidents(db, now, history.commits)
        _issues(db, now)
        _outlooks(db, now)
        for number in range(1, 301):
            QueueCommits(db, REPO).add(QueueCommit(sha_of(f"queued {number}"), number, "main", now))


def _flakes(db, now, flaked):
    Flakes(db, REPO).add(
        Flake(
            job.causes[0].test,
            *(job.id, job.full_name, job.family, job.sha, job.completed_at, job.seconds, job.html_url),
            cause=job.causes[0],
            proven=True,
            pull=pull,
            author=pull and "ada",
        )
        for job, pull in flaked
    )
    for n in range(100):
        cause = failure(f"timing_{n}").causes[0]
        known = (cause,) if n % 4 == 0 else ()
        FlakyTests(db, REPO).save(FlakyTest(cause.test, 5000 + n, SITE, n < 60, now, now, known))
        if n < 20:
            mark = FlakyMark(cause.signature, cause.text, "ada", "It races", now + timedelta(days=14), SITE)
            FlakyMarks(db, REPO).add(mark, n + 1, f"mark {n}")


def _evidence(db, now, flaked):
    for job, pull in flaked[::3]:
        asker = f"{pull}@{job.sha}" if pull else TRUNK
        experiment = Experiment(
            f"rerun/{job.id}/1", job.sha, (Want.again(job),), "it may be a flake", (asker,), job.completed_at
        )
        Experiments(db, REPO).add(replace(experiment, stage=Stage.ENDED))
    hits = [
        Hit(replace(job, explanation=None), "a host", "Could not resolve host") for job, _ in flaked[::20]
    ]
    Hits(db, REPO).add(hits, now)


def _incidents(db, now, commits):
    store = Incidents(db, REPO)
    for n, name in enumerate([*_OPEN_INCIDENTS, *(["imports", "clone", "conv_padding"] * 100)]):
        cause, commit = failure(name).causes[0], commits[n % len(commits)]
        jobs = tuple(
            Result(f"arm / test-models (model{at}, linux.2xlarge) / linux-job", commit.sha, SITE)
            for at in range(3, 8)
        )
        incident = Incident(
            f"incident {n}",
            Kind.BREAKAGE,
            cause.text,
            commit.committed_at,
            symptoms=(cause.signature,),
            causes=(cause,),
            jobs=jobs,
            job_count=50,
            suspects=tuple(commits[:8]),
            trying=(Trying(commit.sha, True, "running", SITE),),
            proof=Proof(commit, jobs[:2], jobs[0]) if n % 2 else None,
            pulls=tuple(range(1, 201)),
            confirmed=True,
        )
        if n >= len(_OPEN_INCIDENTS):
            ended_at = commit.committed_at + timedelta(hours=3)
            incident = replace(incident, ending=Ending.FIXED, fixes=(commits[0],), ended_at=ended_at)
        store.save(incident)
        store.save_posted(incident.key, Posted(6000 + n, SITE))
        Blames(db, REPO).save(Blame(commit.sha, incident.key, commit.pull, revert=n + 1, settled=True), now)


def _outlooks(db, now):
    """With a backlog of open pull requests whose jobs are too old to be kept."""
    index, store, states = PullIndex(db, REPO), Outlooks(db, REPO), list(MergeState)
    example = index.get(1)
    for number in range(10_000, 12_700):
        title, at = f"Tidy the includes of kernel {number}", now - timedelta(hours=number - 7000)
        index.save(replace(example, number=number, title=title, head_sha=sha_of(number), updated_at=at))
    pulls = index.open()
    store.doubt([pull.number for pull in pulls], now - timedelta(minutes=1))
    for pull in pulls:
        answer = Answer(states[pull.number % len(states)], None, ("an approval from `acme/core`",))
        store.save(pull, Outlook(answer, Basis(pull.updated_at, "", ""), merge_is_on=True), now)


def _issues(db, now):
    titled = [
        *((f"The macOS runners of pool {n} are down", ("ci: sev",)) for n in range(2)),
        *((f"UNSTABLE nightly / wheel {n}", ()) for n in range(10)),
        *((f"DISABLED test_legacy_{n} (__main__.TestOps)", ()) for n in range(40)),
    ]
    for number, (title, labels) in enumerate(titled, 7000):
        HonouredIssues(db, REPO).save(Issue(number, title, "", "ada", True, False, labels, SITE, now))
