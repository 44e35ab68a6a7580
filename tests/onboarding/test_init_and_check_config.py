import json
import subprocess

import pytest
from ruamel.yaml import YAML

from tests.processes import run
from tests.programs import program

SOURCE = "git+https://git.example/acme/lamplighter@0123abc"


def write(folder, path, text):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_bytes(text.encode())


def test_init_writes_a_usable_configuration_and_clean_workflows(tmp_path):
    write(tmp_path, ".github/workflows/pull.yml", "name: C++ build\non: push\n")
    assert run(tmp_path, {}, "init", "--source", SOURCE).returncode == 0
    assert run(tmp_path, {}, "check-config").returncode == 0
    written = [tmp_path / ".github/workflows" / name for name in ("lamplighter.yml", "backend-checks.yml")]
    assert all(SOURCE in path.read_text() and "PLACEHOLDER" not in path.read_text() for path in written)
    bot = YAML(typ="safe").load(written[0])
    assert bot["on"]["workflow_run"]["workflows"] == ["Backend checks", r"C\+\+ build"]
    used = {step["uses"].partition("@")[0] for step in bot["jobs"]["handle"]["steps"] if "uses" in step}
    assert used == {"actions/setup-python", "actions/cache/restore", "actions/cache/save"}, "no checkout"
    subprocess.run([program("zizmor"), "--offline", *written], check=True)
    subprocess.run([program("actionlint"), *written], check=True)


def test_init_overwrites_nothing_unasked_and_never_the_configuration(tmp_path):
    ours = [".github/lamplighter.yml", ".github/workflows/backend-checks.yml"]
    for path in ours:
        write(tmp_path, path, "# Ours\n")
    assert run(tmp_path, {}, "init", "--server").stdout.count("kept") == 2
    assert [(tmp_path / path).read_text() for path in ours] == ["# Ours\n"] * 2
    assert not (tmp_path / ".github/workflows/lamplighter.yml").exists()
    run(tmp_path, {}, "init", "--server", "--force")
    assert [(tmp_path / path).read_text() == "# Ours\n" for path in ours] == [True, False]


def test_check_config_reads_pytorchbots_files_as_windows_saves_them(tmp_path):
    files = {
        ".github/pytorch-probot.yml": "tracking_issue: 7\nciflow_push_tags:\n- ciflow/trunk\nother_tool: 1\n",
        ".github/labeler.yml": "docs:\n- changed-files:\n  - any-glob-to-any-file: docs/**\n",
    }
    for path, text in files.items():
        write(tmp_path, path, "\ufeff" + text.replace("\n", "\r\n"))
    done = run(tmp_path, {}, "check-config", "--json")
    assert done.returncode == 0
    assert {json.loads(line)["path"] for line in done.stdout.splitlines()} == set(files)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (".github/lamplighter.yml", ".github/lamplighter.yml:2: ciflwo: unknown key; did you mean 'ciflow'?"),
        (".github/Lamplighter.yaml", "the bot does not read this; name it .github/lamplighter.yml"),
    ],
)
def test_check_config_names_the_cause_in_one_line(tmp_path, path, message):
    write(tmp_path, path, "# Ours\nciflwo: {}\n")
    done = run(tmp_path, {}, "check-config", str(tmp_path))
    (line,) = done.stderr.splitlines()
    assert (done.returncode, message in line) == (2, True)


def test_check_config_names_a_label_that_is_left_out(tmp_path):
    write(tmp_path, ".github/labeler.yml", "core: src/**\ndocs:\n- head-branch: '^(?!robot/)'\n")
    done = run(tmp_path, {}, "check-config")
    assert (done.returncode, "'docs' is left out: .github/labeler.yml:3" in done.stdout) == (0, True)


@pytest.mark.parametrize(
    ("second", "code", "said"),
    [
        ('{"name": "b", "captures": ["c"]}', 0, "a flaky rule is left out: .github/flaky-rules.json:2"),
        ('{"name": "b"}', 2, ".github/flaky-rules.json:3: 1.captures"),
    ],
)
def test_check_config_names_a_flaky_rule_that_is_left_out_or_a_mistake_after_it(tmp_path, second, code, said):
    write(tmp_path, ".github/flaky-rules.json", f'[\n{{"name": "(?!a)", "captures": ["c"]}},\n{second}\n]\n')
    done = run(tmp_path, {}, "check-config")
    assert (done.returncode, said in done.stdout + done.stderr) == (code, True)
