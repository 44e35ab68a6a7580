import pytest

LABELER = """
"module: dsp":
- changed-files:
  - any-glob-to-any-file: ['backends/dsp/**']
"no such label":
- changed-files:
  - any-glob-to-any-file: '**'
"""
DSP_CHANGE = {"backends/dsp/ops/add.py": "1\n"}


@pytest.fixture(autouse=True)
def _labels(world):
    world.repo.create_labels("module: dsp", "module: npu", "bug")


def test_paths_and_titles_add_existing_labels(world):
    world.configure(LABELER, ".github/labeler.yml")
    world.configure("autolabel: {titles: {bug: '(?i)^fix'}}")
    pull = world.open_pull(files=DSP_CHANGE, title="Add an operator")
    assert pull.labels == ["module: dsp"]
    pull.edit(title="Fix an operator")
    assert pull.labels == ["module: dsp", "bug"]


def test_a_label_with_a_look_ahead_is_named_and_left_alone_while_the_others_work(world):
    text, named = f"bug:\n- head-branch: '^(?!robot/)'\n{LABELER}", "the label 'bug' is left out"
    proposal = world.open_pull(files={".github/labeler.yml": text})
    proposal.finish_ci()
    check = world.repo.checks.named(proposal.head_sha, "Lamplighter / configuration")
    assert (check.conclusion, named in check.output["summary"]) == ("success", True)
    assert named in proposal.status_comment
    assert world.repo.checks.named(proposal.head_sha, "Lamplighter CI").conclusion == "success"
    proposal.merge()

    plain, labelled = world.open_pull(files=DSP_CHANGE), world.open_pull(files=DSP_CHANGE, labels=["bug"])
    assert (plain.labels, labelled.labels) == (["module: dsp"], ["bug", "module: dsp"])
    assert named in plain.status_comment


def test_a_label_that_a_person_removed_is_not_put_back(world):
    world.configure(LABELER, ".github/labeler.yml")
    pull = world.open_pull(files=DSP_CHANGE)
    pull.comment("@pytorchbot unlabel module: dsp")
    pull.push({"backends/dsp/ops/sub.py": "1\n"})
    world.sweep()
    assert pull.labels == []


def test_installing_the_bot_leaves_dormant_pull_requests_alone(world):
    with world.github.webhooks.muted():
        dormant = world.repo.open_pull(by="contributor", files=DSP_CHANGE)
    world.wait(3600)
    world.configure(LABELER, ".github/labeler.yml")
    world.sweep()
    assert dormant.labels == []


@pytest.fixture
def _subscriptions(world):
    listing = (
        "Add yourself:\r\n\r\n* module: dsp @ada @contributor @bo\r\n* module: npu @bo @acme/npu-team\r\n"
    )
    issue = world.open_issue("Subscriptions", listing, by="maintainer")
    world.configure(f"tracking_issue: {issue.number}\n", ".github/pytorch-probot.yml")


@pytest.mark.usefixtures("_subscriptions")
def test_subscribers_join_one_cc_line_and_nothing_else_changes(world):
    pull = world.open_pull(body="Adds it.\r\n\r\ncc @cy\r\n\r\nTested by hand.")
    pull.label("module: dsp")
    pull.label("module: npu")
    assert pull.body == "Adds it.\r\n\r\ncc @cy @ada @bo @acme/npu-team\r\n\r\nTested by hand."


@pytest.mark.usefixtures("_subscriptions")
def test_someone_taken_off_the_cc_line_of_an_issue_stays_off(world):
    issue = world.open_issue(body="It crashes.", by="contributor")
    issue.label("module: dsp")
    assert issue.body == "It crashes.\n\ncc @ada @bo"
    issue.edit(body="It crashes.\n\ncc @bo")
    issue.label("bug")
    assert issue.body == "It crashes.\n\ncc @bo"


@pytest.mark.usefixtures("_subscriptions")
def test_what_shadow_mode_withheld_is_done_after_going_live(world):
    world.restart(shadow=True)
    pull = world.open_pull(body="", labels=["module: dsp"])
    world.restart(shadow=False)
    world.sweep()
    assert pull.body == "cc @ada @bo"


def test_the_release_notes_label_is_a_check_and_an_item_that_vanishes(world):
    world.repo.create_labels("release notes: none", "release notes: dsp", "release notes: npu")
    pull = world.open_pull(files=DSP_CHANGE)
    pull.finish_ci("success")

    def conclusions():
        names = ("Lamplighter / required label", "Lamplighter CI")
        return [world.repo.checks.named(pull.head_sha, name).conclusion for name in names]

    assert '@pytorchbot label "release notes: dsp"' in pull.status_comment
    assert "success" not in conclusions()
    pull.comment("@pytorchbot label release notes: dsp")
    assert "release notes:" not in pull.status_comment
    assert conclusions() == ["success", "success"]


def test_no_label_is_required_where_none_exists_or_the_rule_is_off(world):
    assert "release notes:" not in world.open_pull().status_comment
    world.repo.create_labels("release notes: none")
    world.configure("requirements: {enabled: false}")
    assert "release notes:" not in world.open_pull(files={"b": "1"}).status_comment


def test_the_first_label_that_is_created_is_required_of_open_pull_requests_too(world):
    pull = world.open_pull()
    world.repo.create_labels("release notes: none")
    world.sweep()
    assert '@pytorchbot label "release notes: none"' in pull.status_comment
    assert world.repo.checks.named(pull.head_sha, "Lamplighter / required label").conclusion != "success"


def test_an_exported_pull_request_is_shown_as_such(world):
    pull = world.open_pull(body="Summary: faster.\n\nDifferential Revision: D4242")
    assert "exported from another review system, as `D4242`" in pull.status_comment
