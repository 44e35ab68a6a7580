"""Plays docs/pytorchbot.md, with the settings as that page gives them."""

import json
import re

import pytest
from ruamel.yaml import YAML

from scripts.generate_docs import DOCS
from tests.releasing import BRANCH, Releasing, lines
from tests.world import STATUS_MARKER

PAGE = (DOCS / "pytorchbot.md").read_text("utf-8")
BESIDE = YAML(typ="safe").load(re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1])
SWITCHES = {
    feature: YAML(typ="safe").load(setting)
    for feature, setting in re.findall(r"^\| ([^|]+) \| `(\w+: \{.*\})` \|", PAGE, re.M)
}
OLD_BOT = "pytorch-bot[bot]"
OLD_FILES = {
    ".github/pytorch-probot.yml": (
        "tracking_issue: 1\nciflow_push_tags: [ciflow/trunk]\nretryable_workflows: [pull]\nmergebot: true\n"
    ),
    ".github/labeler.yml": "'module: dsp': dsp/**\n",
    ".github/merge_rules.yaml": "- {name: all, patterns: ['*'], approved_by: [maintainer]}\n",
}
NO_NETWORK = "fatal: unable to access 'https://git.example/x/': Could not resolve host: git.example\n"


@pytest.fixture
def release(world):
    """A repository that pytorchbot serves, with the bot just installed beside it."""
    with world.paused():
        world.repo.commit({**OLD_FILES, ".github/lamplighter.yml": json.dumps(BESIDE)})
        world.repo.create_labels("bug", "module: dsp", "module: npu", "ciflow/trunk", "release notes: none")
        world.open_issue("Subscriptions", "* module: npu @ada\n", by="maintainer")
    return Releasing(world)


def switch(world, *features):
    settings = dict(BESIDE)
    for feature in features:
        settings |= SWITCHES[feature]
    world.wait(60)
    world.configure(json.dumps(settings))


def a_days_work(world, release):
    """Gives each feature that acts unasked a reason to, and returns those that did."""
    repo, files = world.repo, {"dsp/add.py": "1\n"}
    pull = world.open_pull(by="maintainer", files=files, labels=["ciflow/trunk", "module: npu"])
    theirs = pull.comment(f"{STATUS_MARKER}\nNo failures yet", by=OLD_BOT)
    pull.comment("@pytorchbot label bug")
    run = pull.start_run("pull", ["test"]).finish("failure", log=NO_NETWORK)
    repo.start_run("pull", ["test"]).finish("success")
    world.sweep()
    assert theirs.earlier_bodies == []
    acted = {
        "The status comment": any(comment.author == world.bot_login for comment in pull.comments),
        "Its checks": repo.checks.named(pull.head_sha, "Dr.CI"),
        "Automatic labels": "module: dsp" in pull.labels,
        "The required label": repo.checks.named(pull.head_sha, "Lamplighter / required label"),
        "ciflow tags": f"ciflow/trunk/{pull.number}" in repo.tags,
        "The `cc` line": "@ada" in (pull.body or ""),
        "Reruns after a machine's fault": run.attempt > 1,
        "Cherry-picks and the tracker": release.own_comments("picks"),
        "viable/strict": "viable/strict" in repo.branches,
        "The name": "bug" in pull.labels,
    }
    return {feature for feature, did in acted.items() if did}


def test_beside_pytorchbot_it_writes_nothing_until_it_is_asked_by_its_own_name(world, release):
    assert a_days_work(world, release) == set()
    pull = release.land({"ops.py": lines(n5="fixed")})
    pull.comment(f"@pytorchbot cherry-pick --onto {BRANCH} -c docs")
    world.open_pull(base=BRANCH, by="maintainer").push({"a.py": "1\n"})
    world.sweep()
    assert world.writes() == []

    pull.comment("@lamplighter label bug")
    assert pull.labels == ["bug"]


@pytest.mark.parametrize("first", [0, 1], ids=["odd rows", "even rows"])
def test_a_row_hands_over_its_feature_and_no_other(world, release, first):
    chosen = list(SWITCHES)[first::2]
    switch(world, *chosen)
    # The checks come with the comment, and merging and orig pulls have nothing to act on here.
    assert a_days_work(world, release) == {"The status comment", *chosen} - {"Merging", "Stacks' orig pulls"}


def test_merging_needs_no_other_feature(world, release):
    pull = world.open_pull(approved_by="maintainer")
    pull.finish_ci()
    pull.comment("@lamplighter merge")
    pull.expect_reply("turned off")
    switch(world, "Merging")
    pull.comment("@lamplighter merge")
    world.wait(60)
    assert pull.merged
    pull.replies()


def test_taking_the_name_runs_no_command_that_was_pytorchbots_but_makes_up_for_its_own(world, release):
    pull = world.open_pull()
    world.wait(60)
    pull.comment("@pytorchbot label bug")
    switch(world, "The name")
    world.wait(60)
    with world.webhooks_lost():
        pull.comment("@pytorchbot label module: npu")
    world.sweep()
    pull.comment("@pytorchbot label module: dsp")
    assert pull.labels == ["module: npu", "module: dsp"]
