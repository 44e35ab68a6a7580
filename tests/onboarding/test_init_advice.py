"""What `init` says beside the files that it writes."""

import re

import pytest
from click.testing import CliRunner

from bot.cli import lamplighter
from bot.config.schema import Config, parse_config

OLD, NEW = (f"git+https://git.example/acme/lamplighter@{commit}" for commit in ("0123abc", "4567def"))
OFFERED = ("evidence", "incidents", "flakes", "release", "stacks", "merge")


def init(folder, *flags):
    done = CliRunner().invoke(lamplighter, ["init", str(folder), *flags])
    assert done.exit_code == 0, done.output
    return done.stdout


def write_workflows(folder, **texts):
    (folder / ".github/workflows").mkdir(parents=True)
    for name, text in texts.items():
        (folder / f".github/workflows/{name}.yml").write_text(text)


def workflow(on, step, more_jobs=""):
    return f"on: {on}\njobs:\n  first:\n    steps:\n      - {step}\n{more_jobs}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (workflow("pull_request_target", "uses: actions/labeler@v4"), "one.yml: automatic labels\n"),
        (
            workflow("pull_request", "uses: actions/labeler@v5", "  test: {steps: [run: make]}"),
            "one.yml, only its job first: automatic labels",
        ),
        (
            workflow("pull_request", "{uses: actions/labeler@v5, with: {configuration-path: a.yml}}"),
            "once a.yml is moved to .github/labeler.yml",
        ),
        ("on: {repository_dispatch: {types: [try-cherry-pick]}}", "`cherry-pick`"),
        (
            workflow("{pull_request: {types: [labeled, unlabeled]}}", "run: ./check_labels.py"),
            "required label",
        ),
        (
            workflow("{pull_request: {types: closed, branches: ['gh/*/*/base']}}", "run: ./open_orig.sh"),
            "stacks.open_orig_pulls",
        ),
        (workflow("workflow_dispatch", "run: git push origin ciflow/trunk/$SHA"), "`run SHA`"),
        (
            workflow("schedule", """{uses: acme/ci/update-viablestrict@v1, with: {requires: '["^unit"]'}}"""),
            "viable_strict.requires: [labeler.yml]",
        ),
    ],
)
def test_a_workflow_is_replaced_for_what_it_does_and_not_for_its_name(tmp_path, text, said):
    write_workflows(
        tmp_path,
        one=text,
        labeler="name: Unit tests\n" + workflow("pull_request", "run: pytest test_check_labels.py"),
        cherry_pick="on: {repository_dispatch: {types: [try-cherry-pick, deploy]}}",
        odd="on: push\njobs: {a: 1, b: {steps: [2, {uses: 3, with: 4}]}}",
    )
    printed = init(tmp_path, "--server", "--no-backends")
    assert said in printed
    assert re.findall(r"^  (\w+)\.yml", printed, re.M) == ["one"]


def test_what_is_offered_is_off_until_its_lines_are_uncommented(tmp_path):
    printed = init(tmp_path, "--no-backends")
    text = (tmp_path / ".github/lamplighter.yml").read_text()
    assert parse_config(text, "the file").model_dump() == Config().model_dump()
    chosen = parse_config(text.replace("\n# ", "\n"), "the file")
    for key in OFFERED:
        assert f"\n  {key} " in printed
        assert getattr(chosen, key) != getattr(Config(), key)
    assert "merge queue" in printed


def test_a_configuration_that_is_kept_is_offered_what_it_lacks(tmp_path):
    (tmp_path / ".github").mkdir()
    (tmp_path / ".github/lamplighter.yml").write_text("Flakes: {days: 7}\n")
    assert set(re.findall(r"^# (\w+):", init(tmp_path), re.M)) == {*OFFERED} - {"flakes"}


def test_a_second_init_names_each_workflow_that_stays_on_the_old_source(tmp_path):
    def sources():
        texts = [path.read_text() for path in (tmp_path / ".github/workflows").iterdir()]
        return [source for text in texts for source in (OLD, NEW) if source in text]

    init(tmp_path, "--source", OLD)
    assert init(tmp_path, "--source", OLD).count("unchanged") == 3
    for flags in ((), ("--server",), ("--server", "--no-backends", "--force")):
        printed = init(tmp_path, "--source", NEW, *flags)
        assert printed.count(f"still installs {OLD}, not {NEW}") == 2
        assert "No file was changed" in printed
    assert "still installs" not in init(tmp_path, "--source", NEW, "--force")
    assert sources() == [NEW, NEW]


def test_renewing_does_not_undo_the_upgrade_of_one_workflow(tmp_path):
    init(tmp_path, "--source", OLD)
    init(tmp_path, "--source", NEW, "--no-backends", "--force")
    assert f"different sources: {OLD}, {NEW}" in init(tmp_path, "--force")
    assert NEW in (tmp_path / ".github/workflows/lamplighter.yml").read_text()
    assert OLD in (tmp_path / ".github/workflows/backend-checks.yml").read_text()


@pytest.mark.parametrize("name", ["bot.yml", "lamplighter.yaml"])
def test_a_renamed_workflow_is_named_with_its_old_source(tmp_path, name):
    init(tmp_path, "--source", OLD)
    renamed = (tmp_path / ".github/workflows/lamplighter.yml").rename(tmp_path / ".github/workflows" / name)
    printed = init(tmp_path, "--source", NEW, "--force")
    assert (f"left       {renamed}" in printed, printed.count(f"still installs {OLD}")) == (True, 1)
    assert OLD in renamed.read_text()


def test_a_renamed_workflow_without_a_source_is_named_and_not_watched(tmp_path):
    init(tmp_path)
    path = tmp_path / ".github/workflows/lamplighter.yml"
    renamed = path.rename(path.with_name("bot.yml"))
    assert f"left       {renamed}" in init(tmp_path)
    assert path.read_text() == renamed.read_text()


def test_renewing_the_workflows_keeps_their_source(tmp_path):
    init(tmp_path, "--source", OLD)
    path = tmp_path / ".github/workflows/lamplighter.yml"
    written = path.read_text()
    path.write_text(f"# An older one\n{written}")
    init(tmp_path, "--force")
    assert path.read_text() == written
