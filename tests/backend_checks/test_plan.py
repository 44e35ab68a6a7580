import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend_checks.plan import MATRIX_LIMIT, Routing, affected_vendors, matrix
from backend_checks.spec import SUITES, BadInput
from backend_checks.targets import vendors


@pytest.mark.parametrize(
    ("paths", "labels", "expected"),
    [
        (["backends/arm/operators/op_add.py"], [], {"arm"}),
        (["backends/arm/_passes/fold.py"], [], {"arm", "cortex-m"}),
        (["backends/nxp/a.py", "examples/cadence/.hidden"], [], {"nxp", "cadence"}),
        (["backends/armchair/a.py", "docs/backends/arm/a.py"], [], set()),
        (["backends/arm/README.md", "exir/README.md"], [], set()),
        (["exir/passes/memory.py"], [], set(vendors())),
        (["backends/transforms/fuse.py"], [], set(vendors())),
        ([], ["Backends/NXP", "bug"], {"nxp"}),
        ([], ["backends/all"], set(vendors())),
    ],
)
def test_a_change_concerns_only_its_vendors(paths, labels, expected):
    assert set(affected_vendors(paths, labels, Routing())) == expected


def test_another_layout_is_configuration():
    routing = Routing(paths={"nxp": ["npu/**"]}, shared_paths=["core/**"], label_prefix="test-")
    found = affected_vendors(["npu/a.py", "exir/b.py", "backends/arm/c.py"], ["test-cadence"], routing)
    assert found == {"nxp": "npu/a.py", "cadence": "test-cadence"}


def test_smoke_needs_no_job_beside_the_operators():
    assert [job.suite for job in matrix(["cadence"], ["smoke", "operators"])] == ["operators"]


@given(st.integers(1, 128), st.lists(st.sampled_from(SUITES), min_size=1, unique=True))
def test_a_matrix_fits_githubs_limit_and_leaves_no_shard_out(count, suites):
    targets = [f"npu-{number}" for number in range(count)]
    jobs = matrix(targets, suites)
    assert len({job.name for job in jobs}) == len(jobs) <= MATRIX_LIMIT
    assert {job.target for job in jobs} == set(targets)
    for suite in {job.suite for job in jobs}:
        parts = [job for job in jobs if (job.target, job.suite) == (targets[-1], suite)]
        assert [job.shard for job in parts] == list(range(1, parts[0].shards + 1))


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(BadInput, match="256"):
        matrix([f"npu-{number}" for number in range(129)], ["operators", "models"])
