import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend_checks.results import CELL_LIMIT, SIZE_LIMIT, parse_results, status_of
from backend_checks.spec import BadInput
from tests.backend_checks.helpers import ALL_PASSED, COMMIT, cell, failed, results

CELL = {"target": "arm-tosa-int", "case": "add", "status": "passed", "stages": ALL_PASSED}


def parse(document, **expected):
    return parse_results(json.dumps(document).encode(), **expected)


@pytest.mark.parametrize(
    ("stages", "status"),
    [
        (ALL_PASSED, "passed"),
        (ALL_PASSED | {"quantize": "skipped"}, "passed"),
        (ALL_PASSED | {"compile": "unavailable"}, "partial"),
        (ALL_PASSED | {"device": "unavailable"}, "partial"),
        (ALL_PASSED | {"compare": "skipped"}, "partial"),
        (ALL_PASSED | {"compile": "unavailable", "compare": "failed"}, "failed"),
        ({"export": "passed", "lower": "unavailable"}, "unavailable"),
        ({}, "unavailable"),
    ],
)
def test_only_a_cell_that_was_checked_in_full_passes(stages, status):
    assert status_of(stages) == status


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_results_survive_being_saved(encoding):
    written = results(cell(metrics={"cycles": 7, "error": 0.5}), failed("cadence/add", "é"), commit=COMMIT)
    assert parse_results(written.model_dump_json().encode(encoding)) == written


def test_keys_from_a_newer_workflow_are_dropped():
    assert parse({"cells": [CELL | {"joules": 3}], "planet": "Mars"}).cells[0].status == "passed"


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"target": "x; rm -rf ~"}, "cells.0.target"),
        ({"case": "../../etc"}, "cells.0.case"),
        ({"case": "add\n"}, "cells.0.case"),
        ({"case": "--help"}, "cells.0.case"),
        ({"status": "great"}, "cells.0.status"),
        ({"stages": ALL_PASSED | {"lower": "failed"}}, "the stages say failed"),
        ({"stages": {}}, "the stages say unavailable"),
        ({"status": "known_failure"}, "the stages say passed"),
        ({"reasons": {"lower": "x" * 1001}}, "at most 1000"),
        ({"metrics": {"cycles": -1}}, "metrics.cycles"),
        ({"metrics": {"cycles": "7"}}, "metrics.cycles"),
        ({"metrics": {"cycles": 10**400}}, "metrics.cycles"),
        ({"metrics": {"error": float("nan")}}, "metrics.error"),
        ({"delegated": {f"op{n}": 1 for n in range(501)}}, "at most 500"),
    ],
)
def test_a_cell_that_cannot_be_true_is_refused(change, complaint):
    with pytest.raises(BadInput, match=complaint):
        parse({"cells": [CELL | change]})


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "Invalid JSON"),
        (b"{}", "cells: Field required"),
        (b"[" * 100_000, "Invalid JSON"),
        (b'{"cells": "\xff"}', "not UTF-8"),
        (b" " * (SIZE_LIMIT + 1), "larger than"),
        (json.dumps({"cells": [CELL, CELL]}).encode(), "appears 2 times"),
        (json.dumps({"cells": [CELL] * (CELL_LIMIT + 1)}).encode(), "at most 5000"),
        (b'{"format": 2, "cells": []}', "format"),
    ],
    ids=range(8),
)
def test_an_unusable_file_is_refused_with_the_cause(content, complaint):
    with pytest.raises(BadInput, match=complaint):
        parse_results(content)


@pytest.mark.parametrize("claim", [{"commit": "0" * 40}, {"commit": None}, {"run_id": 8}, {"run_id": None}])
def test_results_of_another_commit_or_run_are_refused(claim):
    own = {"commit": COMMIT, "run_id": 7}
    assert parse({"cells": [CELL]} | own, **own).run_id == 7
    with pytest.raises(BadInput, match="belongs to"):
        parse({"cells": [CELL]} | own | claim, **own)


@given(
    st.sampled_from([*CELL, "metrics", "reasons", "suites", "operator_costs"]),
    st.recursive(
        st.none() | st.integers() | st.floats() | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=5,
    ),
)
def test_any_value_is_either_refused_or_gives_a_harmless_command(key, value):
    try:
        [result] = parse({"cells": [CELL | {key: value}]}).cells
    except BadInput as error:
        assert len(str(error)) < 500
    else:
        assert not set(result.reproduce()) & set("'\"$`;&|<>\n")
