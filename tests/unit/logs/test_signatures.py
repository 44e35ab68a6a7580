import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.triage.logs.rules import Role, built_in_rules
from tests.unit.logs.making import WICK, causes, failing, looks_the_same, signatures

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


# As Lamplighter 0.1.0 signed them. Marks and history are stored under these, so none may ever be edited.
VERSION_1 = {
    WICK: "test:457750576cee25da77f2",
    "lamp.c:3:7: error: no oil": "compiler:38290d6ad7f27a0579bc",
    '  File "a.py", line 1\n    b()\nNameError: b': "traceback:abd68eabd400b58e6e80",
    "packer: could not seal the box\nDone.": "error:81d19723595d3ea424e0",
    "curl: (6) Could not resolve host: example.org": "network:19afa12575b37d31581a",
    "FAILED t.py::test_x - AssertionError: left out: {'b', 'a'}": "test:1d9e5b594cda2fbd066b",
}


@pytest.mark.parametrize(("output", "signature"), VERSION_1.items())
def test_a_failure_is_still_found_under_its_released_signature(output, signature):
    assert signature in causes(failing(output))[0].signatures


def test_a_later_version_joins_what_an_earlier_one_kept_apart():
    one, other = (causes(failing(f"{WICK}: {{{names}}}"))[0] for names in ("'b', 'c', 'a'", "'c', 'a', 'b'"))
    assert one.signature == other.signature
    assert one.former_signatures != other.former_signatures
