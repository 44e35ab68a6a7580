from hypothesis import given
from hypothesis import strategies as st

from bot.triage.logs.rules import Role, built_in_rules
from tests.unit.logs.making import failing, looks_the_same, signatures

FAILURES = st.sampled_from([rule.example for rule in built_in_rules().rules if rule.role is Role.FAILURE])
RANDOM_NAME = st.text("abcdefghijklmnopqrstuvwxyz0123456789_", min_size=8, max_size=8)
VOLATILE = [
    st.datetimes().map(lambda time: time.isoformat()),
    st.datetimes().map(lambda time: time.ctime()),
    st.uuids().map(str),
    st.integers(0, 2**64).map(hex),
    st.binary(min_size=20, max_size=32).map(bytes.hex),
    st.floats(0, 1e4).map("{:.2f}s".format),
    st.integers(1, 65535).map("127.0.0.1:{}".format),
    st.ip_addresses(v=4).map(str),
    st.integers(0, 10**9).map("pid {}".format),
    RANDOM_NAME.map("/tmp/tmp{}/model.pte".format),
    RANDOM_NAME.map("/var/folders/ab/{0}/T/{0}/model.pte".format),
    RANDOM_NAME.map(r"C:\Users\ci\AppData\Local\Temp\{}\model.pte".format),
    st.integers(0, 99).map("/tmp/pytest-of-ci/pytest-{0}/popen-gw{0}/test_wick{0}/model.pte".format),
]
FORMS = st.sampled_from(
    [
        "FAILED t.py::test_wick - OSError: {} is gone",
        "RuntimeError: lost {} again",
        "lamp.c:3:7: error: no {}",
    ]
)


@given(FORMS, st.one_of(st.tuples(values, values) for values in VOLATILE))
def test_times_ids_addresses_and_temporary_paths_never_change_a_signature(form, pair):
    one, other = (signatures(failing(form.format(value))) for value in pair)
    assert one == other


@given(FAILURES, st.randoms(use_true_random=True), st.datetimes(), st.sampled_from(["\n", "\r\n"]))
def test_colours_timestamps_and_line_ends_never_change_a_signature(failure, dice, time, line_end):
    def dressed(line):
        cut = dice.randint(0, len(line))
        return f"2030-{time:%m-%dT%H:%M:%S.%f}0Z {line[:cut]}\x1b[1;31m{line[cut:]}\x1b[0m{line_end}"

    log = failing(failure)
    assert signatures("".join(map(dressed, log.splitlines()))) == signatures(log)


@given(FAILURES, FAILURES, st.booleans())
def test_adding_a_failure_never_looks_like_the_old_one_alone(old, new, new_first):
    new = new.replace("ights", "limmers").replace("lamp", "torch").replace("Lamp", "Torch")
    both = [new, "", "done", "", old] if new_first else [old, "", "done", "", new]
    if not looks_the_same(failing(new), as_=failing(old)):
        assert not looks_the_same(failing(*both), as_=failing(old))
