import pytest

from backend_checks.catalog import all_cases, select_cells
from backend_checks.change import FileChange, read_changes
from backend_checks.check import plan_for_change, plan_for_tests
from backend_checks.checkout import why_not_supported
from backend_checks.targets import select_targets
from backend_checks.vendor_tests.areas import cell_name
from backend_checks.vendor_tests.ranking import rank
from tests.backend_checks.helpers import cell, write_files

MODULE = (
    "def _clip(x):\n    return {}\n\ndef fuse_softmax(x):\n    return _clip(x)\n\ndef split(x):\n    pass\n"
)
CHANGE = FileChange.between("backends/arm/fusing.py", MODULE.format("x"), MODULE.format("-x"))
TESTS = {
    "backends/arm/test/test_adding.py": "def test_sum():\n    plus(1)\n",
    "backends/arm/test/test_passes.py": "def test_a():\n    split(1)\ndef test_b():\n    fuse_softmax(1)\n",
    "backends/arm/test/test_views.py": "def test_view():\n    reshape(1)\ndef test_copy():\n    clone(1)\n",
    "backends/nxp/tests/test_own.py": "def test_c():\n    fuse_softmax(1)\n",
}


def best(bearing):
    return bearing.path, max(bearing.functions, key=bearing.functions.get)


def test_the_test_of_what_calls_the_changed_function_comes_first_and_unrelated_files_not_at_all():
    assert list(map(best, rank([CHANGE], TESTS).files)) == [
        ("backends/arm/test/test_passes.py", "test_b"),
        ("backends/nxp/tests/test_own.py", "test_c"),
    ]


def test_a_word_on_many_changed_lines_counts_for_more_than_one_that_is_mentioned():
    change = FileChange.between("backends/arm/ops.py", "", "keep(gather)\n" + "check(scatter)\n" * 5)
    tests = {
        f"backends/arm/test/test_{op}.py": f"def test_it():\n    {op}(1)\n" for op in ("gather", "scatter")
    }
    assert rank([change], tests).files[0].path.endswith("test_scatter.py")


def test_a_touched_test_comes_before_all_others():
    path = "backends/arm/test/test_views.py"
    touched = FileChange.between(path, TESTS[path].replace("clone(1)", "pass"), TESTS[path])
    assert best(rank([CHANGE, touched], TESTS).files[0]) == (path, "test_copy")


@pytest.mark.parametrize(
    "content",
    [
        MODULE.format("-x").encode("utf-8-sig"),
        MODULE.format("-x").replace("\n", "\r\n").encode(),
        MODULE.format("-x  # café").encode("latin-1"),
    ],
)
def test_how_a_file_was_saved_is_no_change(tmp_path, content):
    write_files(tmp_path, {"base/exir/a.py": MODULE.format("x"), "source/exir/a.py": ""})
    (tmp_path / "source/exir/a.py").write_bytes(content)
    [change] = read_changes(["./exir/a.py", "exir/a.py"], tmp_path / "source", tmp_path / "base")
    assert (change.path, change.new.changed, len(change.new.tree.body)) == ("exir/a.py", {2}, 3)


def test_a_vendors_change_runs_its_own_tests_then_smoke_then_the_operators_that_it_names(tmp_path):
    cells = select_cells(select_targets(["arm-tosa-fp"]), all_cases(), (), ["operators"])
    plan = plan_for_change(write_files(tmp_path, TESTS), [CHANGE], cells)
    assert [file.path for file in plan.tests] == ["backends/arm/test/test_passes.py"]
    assert [one.case.name for one in plan.cells[:3]] == ["add", "conv2d", "softmax"]


def test_shards_leave_no_test_file_out(tmp_path):
    shards = [plan_for_tests(write_files(tmp_path, TESTS), (), slice(n, None, 3)) for n in range(3)]
    assert sorted(file.path for plan in shards for file in plan.tests) == sorted(TESTS)


@pytest.mark.parametrize("name", ["test_é x", "_private/test_a", "deep/" * 20 + "test_a"])
def test_any_test_file_has_a_name_that_results_can_hold(name):
    assert cell("/".join(cell_name(f"backends/arm/{name}.py"))).target == "arm"


@pytest.mark.parametrize(
    ("files", "supported"),
    [
        ({"version.txt": "1.4.1\n"}, True),
        ({"version.txt": "1.6.0a0"}, True),
        ({"version.txt": "1.3.1\r\n"}, False),
        ({"version.txt": "2.0.0"}, False),
        ({"exir/program/__init__.py": "", "exir/_program_utils.py": ""}, True),
        ({"exir/program/__init__.py": ""}, False),
    ],
)
def test_the_last_two_releases_and_main_are_supported(tmp_path, files, supported):
    assert (why_not_supported(write_files(tmp_path, files)) is None) == supported
