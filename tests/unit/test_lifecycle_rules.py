from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from bot.config.labeler import parse_labeler
from bot.model.ci import Run
from bot.model.errors import InputError
from bot.model.pulls import ChangedFiles
from bot.policy.autolabel import labels_called_for
from bot.policy.ciflow import author_controls_head, workflows_approved
from bot.policy.exported import exported_revision
from bot.policy.subscriptions import subscribers, with_cc

PULL = SimpleNamespace(title="Title", head_ref="feature/x", base_ref="main")
FILES = ChangedFiles(("docs/a.md", "docs/.b.txt"), complete=True)


@pytest.mark.parametrize(
    ("rule", "matches"),
    [
        ("[{changed-files: [{any-glob-to-any-file: [src/**, '**/*.txt']}]}]", True),
        ("[{changed-files: [{any-glob-to-any-file: '*'}]}]", False),
        ("[{changed-files: [{any-glob-to-all-files: [docs/**]}]}]", True),
        ("[{changed-files: [{any-glob-to-all-files: ['**/*.md', '**/*.txt']}]}]", False),
        ("[{changed-files: [{all-globs-to-any-file: [docs/**, '!**/*.md']}]}]", True),
        ("[{changed-files: [{all-globs-to-all-files: '!**/*.md'}]}]", False),
        ("[{head-branch: '^fix'}, {base-branch: main}]", True),
        ("[{all: [{head-branch: '^fix'}, {base-branch: main}]}]", False),
        ("[{any: [{head-branch: '^feature'}]}, {any: [{base-branch: release}]}]", False),
        ("docs/*", True),
        ("[{any: [src/**]}, {any: [docs/**]}]", True),
        ("[{any: [docs/**], all: ['**/*.md']}]", False),
        ("[src/**, 'docs/*.{md,rst}']", True),
        ("[{any: [docs/**, '!docs/*']}]", False),
        ("[docs/*, {any: [src/**], all: ['**']}]", True),
        ("[src/**, {any: [docs/**], all: ['**']}]", True),
        ("[{any: [src/**], all: ['**']}, {any: [docs/**], all: ['**']}]", True),
        ("[src/**, {any: [docs/**], all: ['**/*.md']}]", False),
        ("[docs/*, {all: [{head-branch: '^fix'}]}]", True),
        ("", False),
    ],
)
def test_labeler_rules(rule, matches):
    rules = parse_labeler(f"changed-files-labels-limit: 5\nlabel: {rule}", "labeler.yml")
    assert labels_called_for(PULL, FILES, rules, {}) == (["label"] if matches else [])


def test_all_files_never_holds_for_a_list_that_is_cut_short():
    rules = parse_labeler("docs only: [{changed-files: [{any-glob-to-all-files: docs/**}]}]", "labeler.yml")
    assert labels_called_for(PULL, ChangedFiles(FILES.paths, complete=False), rules, {}) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n- changed-files:\n  - any-glob-to-any-files: x", r"labeler.yml:3: .*did you mean"),
        ("a:\n- head-branch: '(?<=x)y'\nb:\n- head-brunch: x", r"^labeler.yml:4: .*did you mean"),
    ],
)
def test_a_faulty_labeler_rule_names_its_line(text, message):
    with pytest.raises(InputError, match=message):
        parse_labeler(text, "labeler.yml")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("[{head-branch: '^(?!robot/)'}, {base-branch: main}]", "not an RE2 pattern"),
        ("[{all: [{base-branch: '(?<=x)y'}]}]", "not an RE2 pattern"),
        ("[docs/**, 'v{1..2000}/*']", "not a usable glob"),
    ],
)
def test_an_unusable_pattern_costs_only_its_own_label(rule, cause):
    rules = parse_labeler(f"docs: docs/**\n1.0: {rule}\nmain: [{{base-branch: main}}]", "labeler.yml")
    assert labels_called_for(PULL, FILES, rules, {}) == ["docs", "main"]
    (said,) = rules.left_out
    assert said.startswith("the label '1.0' is left out: labeler.yml:2:") and cause in said


def run(conclusion=None, *, id=1, event="pull_request", actor="guest", by="keeper", attempt=1):
    now = datetime.now(UTC)
    status = "completed" if conclusion else "queued"
    return Run(
        id,
        "pull",
        "pull.yml",
        "a",
        "b",
        event,
        attempt,
        status,
        conclusion,
        "",
        now,
        now,
        actor=actor,
        triggering_actor=by,
    )


@pytest.mark.parametrize(
    ("runs", "approved"),
    [
        ([], False),
        ([run()], True),
        ([run("action_required")], False),
        ([run(by="guest")], False),
        ([run(by="guest", attempt=2)], False),
        ([run(actor="keeper")], False),
        ([run(actor="keeper", attempt=2)], True),
        ([run(event="pull_request_target")], False),
        ([run(), run("action_required", id=2)], False),
        ([run("action_required"), run(id=2)], True),
    ],
)
def test_what_counts_as_approval(runs, approved):
    assert workflows_approved(runs, lambda user: user == "keeper", trust_unheld=False) is approved


@pytest.mark.parametrize(
    ("fork", "controls"), [("Keeper/widgets", True), ("guest/widgets", False), (None, False)]
)
def test_an_author_vouches_only_for_their_own_fork(fork, controls):
    assert author_controls_head(SimpleNamespace(author="keeper", from_fork=True, head_repo=fork)) is controls


def test_subscriptions_ignore_examples_and_other_labels():
    listing = "```\n* bug @example\n```\n- `Bug` @ada, @bo\n* bugs @cy\n<!--\n* bug @gone\n-->"
    assert subscribers(listing, ["bug"]) == ["@ada", "@bo"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("", "cc @ada"),
        ("```\nnever closed", "cc @ada\n\n```\nnever closed"),
        ("CC: @Ada, @bo", "CC: @Ada, @bo"),
        ("cc @bo for the review", "cc @bo for the review\n\ncc @ada"),
        ("```\ncc @bo\n```", "```\ncc @bo\n```\n\ncc @ada"),
    ],
)
def test_the_cc_line(body, expected):
    assert with_cc(body, ["@ada"]) == expected


@pytest.mark.parametrize(
    ("body", "revision"),
    [
        ("Differential Revision: D12", "D12"),
        ("x\r\nDifferential Revision: [D12](https://review.example/D12)", "D12"),
        ("Differential Revision: https://review.example/D12", "D12"),
        ("Like Differential Revision: D12", None),
    ],
)
def test_exported_revisions(body, revision):
    assert exported_revision(body) == revision
