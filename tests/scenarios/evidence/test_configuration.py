"""Flaky rules from elsewhere, jobs that fail by design, `init` and `doctor`."""

import json

import pytest
from click.testing import CliRunner

from bot.cli import lamplighter
from bot.config.schema import parse_config
from bot.model.errors import InputError
from bot.store.trunk_history import trunk_history
from tests.evidence import CONFIG, ROUND, failure, gate, land, set_up

ELSEWHERE = "triage:\n  flaky_rules: {repository: acme/infra, branch: stats, path: rules/flaky.json}\n"
TRUNK = "on:\n  push:\n    branches: [main]\n    tags: ['ciflow/trunk/*']\n"


def test_flaky_rules_come_from_another_repository_and_outlast_its_breaking(world):
    infra = world.github.create_repository("acme/infra", installed=False)
    rules = json.dumps([{"name": "test", "captures": ["shapes differ"]}])

    def publish(text):
        with world.github.webhooks.muted():
            infra.commit({"rules/flaky.json": text}, branch="stats")

    publish(rules)
    set_up(world, ELSEWHERE)
    world.repo.ci.fail("test", when_present="mine.py", log=failure())
    pull = world.open_pull(files={"mine.py": ""})
    world.wait(ROUND)
    assert f"{infra.html_url}/blob/stats/rules/flaky.json" in pull.status_comment

    publish("[{")
    world.sweep()
    assert gate(pull) == "success"
    publish("[]")
    world.sweep()
    assert gate(pull) == "failure"


def test_another_repositorys_rule_with_a_look_ahead_is_named_while_the_others_work(world, tmp_path):
    infra = world.github.create_repository("acme/infra", installed=False)
    rules = [*[{"name": "^(?!win)", "captures": ["x"]}] * 9, {"name": "test", "captures": ["shapes differ"]}]
    named = "a flaky rule is left out: acme/infra/rules/flaky.json:1: 0.name"
    with world.github.webhooks.muted():
        infra.commit({"rules/flaky.json": json.dumps(rules)}, branch="stats")
    set_up(world, ELSEWHERE)
    world.repo.ci.fail("test", when_present="mine.py", log=failure())
    pull = world.open_pull(files={"mine.py": ""})
    world.wait(ROUND)
    assert (gate(pull), named in pull.status_comment) == ("success", True)
    assert "`lamplighter doctor` names all 9" in pull.status_comment

    environment = {
        "LAMPLIGHTER_GITHUB_URL": world.github.url,
        "LAMPLIGHTER_TOKEN": world.github.token("maintainer"),
        "LAMPLIGHTER_DATA_DIR": str(tmp_path / "doctor"),
    }
    said = CliRunner().invoke(lamplighter, ["doctor", "--json", "acme/widgets"], env=environment).stdout
    (finding,) = [one for one in map(json.loads, said.splitlines()) if one["check"].startswith("flaky rules")]
    assert (finding["ok"], named in finding["detail"]) == (False, True)


@pytest.mark.parametrize(("ignored", "breakages"), [("[ci / gate]", 0), ("[]", 1)])
def test_a_job_that_fails_by_design_is_no_breakage_once_ignored(world, ignored, breakages):
    set_up(world, f"status:\n  ignore: {ignored}\n", jobs=("gate", "test"))
    world.repo.ci.fail("gate", log="##[error]This commit is not sampled.\n")
    land(world)
    assert len(trunk_history(world.services.db, "acme/widgets", world.github.now()).breakages) == breakages


@pytest.mark.parametrize(
    ("workflows", "tag"),
    [
        (
            [TRUNK, "on:\n  push:\n    tags: ['v*']\n", "on: [push, pull_request]\n", "on: ["],
            "ciflow/trunk/{sha}",
        ),
        ([TRUNK.replace("trunk", "all")], "ciflow/all/{sha}"),
        (["on:\n  push:\n    branches: [main]\n"], None),
        ([TRUNK, "on:\n  push:\n    tags: ['**']\n"], None),
    ],
)
def test_init_offers_a_tag_only_where_it_safely_starts_ci(tmp_path, workflows, tag):
    folder = tmp_path / ".github/workflows"
    folder.mkdir(parents=True)
    for number, text in enumerate(workflows):
        (folder / f"{number}.yml").write_text(text)
    assert CliRunner().invoke(lamplighter, ["init", str(tmp_path), "--server"]).exit_code == 0

    chosen = (tmp_path / ".github/lamplighter.yml").read_text().replace("\n# ", "\n")
    evidence = parse_config(chosen, "the file").evidence
    assert (evidence.enabled, evidence.tag) == (True, tag)


@pytest.mark.parametrize(
    ("triggers", "healthy", "said"),
    [
        (TRUNK, True, "starts ci"),
        ("on: pull_request\n", False, "no workflow"),
        ("on: push\n", False, "any tag"),
    ],
)
def test_doctor_says_what_the_tag_starts(github, tmp_path, triggers, healthy, said):
    files = {".github/lamplighter.yml": CONFIG, ".github/workflows/ci.yml": f"name: ci\n{triggers}"}
    github.create_repository("acme/widgets", files)
    environment = {
        "LAMPLIGHTER_GITHUB_URL": github.url,
        "LAMPLIGHTER_TOKEN": github.token("maintainer"),
        "LAMPLIGHTER_DATA_DIR": str(tmp_path),
    }
    lines = (
        CliRunner()
        .invoke(lamplighter, ["doctor", "--json", "acme/widgets"], env=environment)
        .stdout.splitlines()
    )
    (finding,) = [one for one in map(json.loads, lines) if one["check"].startswith("evidence tag")]
    assert (finding["ok"], said in finding["detail"]) == (healthy, True)


@pytest.mark.parametrize("tag", ["ciflow/trunk", "a b/{sha}", "../{sha}", "{sha}/{sha}"])
def test_a_tag_that_cannot_work_is_refused(tag):
    with pytest.raises(InputError, match="tag"):
        parse_config(f"evidence:\n  tag: '{tag}'\n", "lamplighter.yml")
