"""A few days of one repository, situation by situation."""

import html
from datetime import timedelta

from bot.sim.demo import logs, project
from bot.sim.demo.evidence import a_job_settled_by_experiment
from bot.sim.demo.incident import QUIET_DAYS, a_broken_trunk
from bot.sim.demo.shipping import a_cherry_pick, ship_the_release
from bot.sim.demo.stage import Stage
from bot.sim.state.pulls import Pull

LENGTH = QUIET_DAYS + timedelta(hours=30)
"""How long ago the story begins. It is over before the present."""


def play(stage: Stage) -> list[Pull]:
    """Play it all, and return the pull requests worth a look."""
    # Each job's check run would double the deliveries, and say nothing that its `workflow_job` does not.
    stage.github.app.events.remove("check_run")
    _a_quiet_trunk(stage)
    pulls = [_cancelled_jobs(stage), _a_first_contribution(stage)]
    prerequisite, wanted = _a_merge_past_a_flake(stage), _a_merge_past_new_failures(stage)
    pulls += [
        wanted,
        _a_real_failure(stage),
        _one_cause_in_many_jobs(stage),
        _backends_on_request(stage),
        a_broken_trunk(stage),
        a_job_settled_by_experiment(stage),
    ]
    ship_the_release(stage, a_cherry_pick(stage, wanted, prerequisite))
    stage.github.app.events.append("check_run")
    stage.audience.heading("In the end")
    stage.settle()
    troubles = stage.bot.troubles()
    stage.expect("None of the bot's work failed.", not troubles)
    for trouble in troubles:
        stage.tell(trouble)
    pages = [stage.bot.page(f"/pr/{project.NAME}/{pull.number}") for pull in pulls]
    stage.expect(
        "Each pull request has its page.",
        all(pull.title in html.unescape(page) for pull, page in zip(pulls, pages, strict=True)),
    )
    return pulls


def _open(stage: Stage, heading: str, pull: Pull) -> Pull:
    stage.audience.heading(heading)
    stage.tell(f'{pull.author} opens #{pull.number}, "{pull.title}".')
    stage.settle()
    return pull


def _expect_backends(stage: Stage, pull: Pull, vendor: str, target: str) -> None:
    if not stage.backends.unavailable:
        claim = f"The changed paths started {vendor}'s backend checks, and the comment has their grid."
        stage.expect_text(claim, stage.status(pull), f"| `{target}` |")


def _a_quiet_trunk(stage: Stage) -> None:
    repo = stage.repo
    stage.audience.heading(f"Lamplighter is installed on {repo.full_name}")
    if stage.backends.unavailable:
        stage.tell(f"Backend results are unavailable: {stage.backends.unavailable}.")
    green = stage.land("Plan memory in one pass", {"runtime/planner.cpp": "// One pass.\n"})
    stage.expect("Trunk is green, so viable/strict follows it.", repo.branches.get("viable/strict") == green)

    repo.branch(project.RELEASE)
    repo.tag("v1.0.0-rc1")
    repo.commit({"runtime/thread_pool.cpp": "// Steals work.\n"}, message="Let idle threads steal work")
    stage.finish(stage.run_trunk_ci({project.MACOS_TESTS: logs.RACY_TEST}).rerun_failed())
    stage.tell(f"{project.RELEASE} is cut. On trunk, a thread pool test fails once, and passes when rerun.")


def _cancelled_jobs(stage: Stage) -> Pull:
    pull = stage.repo.open_pull(
        by="mira-holt",
        title="Cadence: simplify iDMA after memory planning",
        body="Turns loads and stores into copies, and drops copies within one memory.\n\n"
        "Differential Revision: D40417723",
        files={"backends/cadence/after_planning.py": 'PASSES = ["idma_to_copy", "drop_idle_copies"]\n'},
    )
    _open(stage, "1. Cancelled jobs and a lost runner", pull)
    models = [f"models ({model}, {build})" for model in ("mv3", "vit", "w2l") for build in ("buck", "cmake")]
    pull.start_run("periodic", models).cancel()
    stage.finish(pull.start_run("pull", project.PULL_JOBS), {"lint": logs.LOST_RUNNER})
    status = stage.status(pull)
    stage.expect_text(
        "Six jobs were cancelled, and the comment says how to rerun them.", status, "6 cancelled", "retry"
    )
    stage.expect_text("The lost runner is not held against the change.", status, "Flaky", "runner was lost")
    stage.expect_text(
        "The same comment notes the export, and suggests the missing label.",
        status,
        "D40417723",
        "release notes: cadence",
    )
    _expect_backends(stage, pull, "Cadence", "cadence")
    return pull


def _a_first_contribution(stage: Stage) -> Pull:
    repo = stage.repo
    stage.trunk_failures[project.BINARY_SIZE] = logs.OVERSIZED_BINARY
    breaking = stage.land(
        "Link the profiler into the runtime", {"runtime/CMakeLists.txt": "# With the profiler.\n"}
    )
    stage.land("Describe the profiler", {"docs/profiler.md": "# The profiler\n"})

    pull = repo.open_pull(
        by="tobias-renn",
        title="Arm: save the Vela debug database",
        body="Writes Vela's figures for each operator to a folder, for profiling.",
        files={"backends/arm/vela.py": "SAVE_DEBUG_DATABASE = True\n"},
    )
    _open(stage, "2. A first contribution, and labels as people type them", pull)
    run = pull.start_run("pull", project.PULL_JOBS, awaiting_approval=True)
    reply = stage.say(pull, "@pytorchbot release notes: arm")
    stage.expect_text("That is no command; one short reply suggests the likely one.", reply, "label")
    stage.say(pull, "@pytorchbot label release notes: arm, ciflow/trunk, Partner: Arm")
    wanted = {"release notes: arm", "ciflow/trunk", "partner: arm"}
    stage.expect("Three labels are added, with no quotes needed.", wanted <= set(pull.labels))
    tag = f"ciflow/trunk/{pull.number}"
    stage.expect("The ciflow tag would run this code with secrets, so it waits.", tag not in repo.tags)

    stage.tell("A maintainer approves the workflows.")
    run.approve()
    stage.settle()
    stage.expect("The tag follows, with no further comment.", repo.tags.get(tag) == pull.head_sha)
    stage.finish(repo.start_run("trunk", project.TRUNK_JOBS, sha=pull.head_sha, branch=tag))
    own = {project.PHONE_MODELS: logs.MISSING_SECRET, project.MACOS_TESTS: logs.RACY_TEST}
    stage.finish(run, stage.trunk_failures | own)
    del stage.trunk_failures[project.BINARY_SIZE]
    fix = stage.land(
        "Make the profiler optional", {"runtime/CMakeLists.txt": "# The profiler is optional.\n"}
    )

    status = stage.status(pull)
    stage.expect_text(
        "Three jobs fail. One needs a secret, which forks never get.", status, "cannot pass on forks"
    )
    stage.expect_text("One is the flaky test that trunk has shown.", status, "Flaky", "DrainsBeforeShutdown")
    stage.expect_text(
        "One is broken trunk; the comment names the commits that broke and fixed it.",
        status,
        "Broken trunk",
        breaking[:7],
        fix[:7],
    )
    _expect_backends(stage, pull, "Arm", "arm-ethos-u55")
    return pull


def _a_merge_past_a_flake(stage: Stage) -> Pull:
    pull = stage.repo.open_pull(
        by="noor-ashby",
        title="Arm: test models on the ML SDK runtime",
        files={project.MODEL_TESTS: project.model_tests("tosa ml-sdk", "mv2")},
        labels=["release notes: none"],
        approved_by="maintainer",
    )
    _open(stage, "3. Two merges, past a flake and past new failures", pull)
    run = pull.start_run("pull", project.PULL_JOBS)
    stage.say(pull, "@pytorchbot merge")
    stage.expect("The merge waits for CI.", not pull.merged)
    stage.finish(run, {project.MACOS_TESTS: logs.RACY_TEST})
    stage.settle()
    stage.expect("Only the flaky test fails, so it merges.", pull.merged)
    stage.run_trunk_ci()
    return pull


def _a_merge_past_new_failures(stage: Stage) -> Pull:
    repo = stage.repo
    stage.trunk_failures[project.IOS_DEMO] = logs.BROKEN_IOS_DEMO
    stage.land("Rename GlowSession to Session", {"runtime/session.h": "class Session;\n"})

    pull = repo.open_pull(
        by="noor-ashby",
        title="Arm: run DeepLabV3 and Conformer too",
        files={project.MODEL_TESTS: project.model_tests("tosa ml-sdk", "mv2 dl3 conformer")},
        labels=["release notes: arm", "ciflow/trunk"],
        approved_by="maintainer",
    )
    stage.tell(f'{pull.author} opens #{pull.number}, "{pull.title}", which builds on it.')
    stage.settle()
    on_tag = repo.start_run(
        "trunk", project.TRUNK_JOBS, sha=pull.head_sha, branch=f"ciflow/trunk/{pull.number}"
    )
    stage.finish(on_tag, stage.trunk_failures)
    stage.finish(
        pull.start_run("pull", project.PULL_JOBS), dict.fromkeys(project.WHEELS, logs.WITHDRAWN_PACKAGE)
    )
    stage.expect_text(
        'Three jobs end in "docker exec failed"; the comment names their one real cause.',
        stage.status(pull),
        "3 new failures with 1 cause",
        "dsp-toolkit==2.4.1",
    )
    stage.say(pull, "The package index was down, and is back.\n\n@pytorchbot merge -i", by="maintainer")
    stage.expect("A maintainer overrules them, and it merges.", pull.merged)
    stage.run_trunk_ci()
    return pull


def _a_real_failure(stage: Stage) -> Pull:
    pull = stage.repo.open_pull(
        by="contributor",
        title="Arm: support detach_copy",
        files={"backends/arm/operators/detach_copy.py": 'TARGET = "aten.detach_copy.default"\n'},
    )
    _open(stage, "4. A real failure, while other jobs still run or wait", pull)
    pull.start_run("periodic", ["models (mv3, cmake)"], awaiting_approval=True)
    run = pull.start_run("pull", project.PULL_JOBS, awaiting_approval=True)
    run.approve()
    stage.say(pull, "@pytorchbot label ciflow/trunk release notes: arm")
    run.upload("test-reports", {"arm.xml": logs.WRONG_NUMBERS_REPORT})
    stage.finish(run, {project.ARM_TESTS: logs.WRONG_NUMBERS, project.MACOS_TESTS: logs.RACY_TEST})
    stage.say(pull, f"@pytorchbot retry {project.MACOS_TESTS}", by="maintainer")
    stage.expect("The flaky job is rerun.", run.attempt == 2)
    stage.finish(run)
    pull.start_run("cuda", [f"build ({version})" for version in ("12.6", "12.8", "13.0")])
    reply = stage.say(pull, "@pytorchbot merge", by="stranger")
    stage.expect_text("A stranger may not ask for a merge, and is told so.", reply, "@stranger", "is for")
    stage.say(pull, "@pytorchbot drci")
    status = stage.status(pull)
    stage.expect_text("The comment names the failing test.", status, "New failures", "test_detach_copy_int8")
    stage.expect_text(
        "It counts what is pending and what awaits approval.", status, "3 pending", "Awaiting approval"
    )
    stage.expect("It says once what ciflow/trunk waits for.", status.count("`ciflow/trunk`") == 1)
    return pull


def _one_cause_in_many_jobs(stage: Stage) -> Pull:
    healthy = dict(stage.trunk_failures)
    models = [
        f"models ({model}, {target})"
        for model in ("mv2", "mv3", "dl3", "vit", "w2l", "resnet", "conformer", "llama")
        for target in ("portable", "xnnpack", "vulkan", "neutron")
    ]
    everything = dict.fromkeys([*project.PULL_JOBS, *project.TRUNK_JOBS, *models], logs.LOST_SUBMODULE)
    stage.trunk_failures = everything
    stage.land("Update flatpack", {"third-party/flatpack.pin": "5be0a7c\n"})

    pull = stage.repo.open_pull(
        by="zdenka-vale",
        title="NXP: support view_copy",
        files={"backends/nxp/converters/view_copy.py": 'TARGET = "aten.view_copy.default"\n'},
        labels=["release notes: nxp"],
    )
    _open(stage, "5. One git error in every job", pull)
    jobs = [*project.PULL_JOBS, *models]
    stage.finish(pull.start_run("pull", jobs), everything)
    stage.trunk_failures = healthy
    stage.land("Pin flatpack to a commit that exists", {"third-party/flatpack.pin": "91c4e02\n"})
    status = stage.status(pull)
    stage.expect_text(
        f"{len(jobs)} jobs fail; the comment has one entry, with one verdict.",
        status,
        f"{len(jobs)} unrelated failures",
        f"and {len(jobs) - 1} more jobs",
        "not our ref",
    )
    stage.expect_text("It warns that they never reached their tests.", status, "never reached their tests")
    _expect_backends(stage, pull, "NXP", "nxp-imxrt700")
    return pull


def _backends_on_request(stage: Stage) -> Pull:
    pull = stage.repo.open_pull(
        by="mira-holt",
        title="Align constants to 64 bytes",
        files={"runtime/constants.h": "constexpr int kAlignment = 64;\n"},
        labels=["release notes: none"],
    )
    _open(stage, "6. Backends on request", pull)
    stage.finish(pull.start_run("pull", project.PULL_JOBS))
    stage.say(pull, "@pytorchbot backends arm-tosa-int nxp cadence", by="maintainer")
    rows = [f"| `{target}` | " for target in ("arm-tosa-int", "nxp-imxrt700", "cadence")]
    if stage.backends.unavailable:
        claim = "The comment shows those backends as unavailable, never as passed, and how to get them."
        stage.expect_text(claim, stage.status(pull), *(f"{row}🚫" for row in rows), "[backends]")
    else:
        working = [row for row in rows if any(row + mark in stage.status(pull) for mark in "✅🟡")]
        stage.expect(
            "Arm, NXP and Cadence really compiled, and the comment has their results.", working == rows
        )
    return pull
