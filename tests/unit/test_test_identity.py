import pytest

from bot.model.tests import identity, is_same_test


@pytest.mark.parametrize(
    ("logged", "reported"),
    [
        ("tests/test_ops.py::Add::test_ints[a/b.c]", "tests.test_ops.Add::test_ints[a/b.c]"),
        ("tests\\test_ops.py::test_ints", "tests.test_ops::test_ints"),
        ("test_ints (tests.test_ops.Add.test_ints)", "tests.test_ops.Add::test_ints"),
        ("test_ints (__main__.Add)", "test_ops.Add::test_ints"),
        ("Add.Ints", "Add::Ints"),
        ("addsInts(org.acme.AddTest)", "org.acme.AddTest::addsInts"),
        ("AddTest > addsInts()", "org.acme.AddTest::addsInts()"),
        ("TestAdd/ints", "example.org/acme/ops::TestAdd/ints"),
        ("ops::tests::adds", "acme::ops::tests::adds"),
    ],
)
def test_a_log_and_a_report_name_one_test(logged, reported):
    assert is_same_test(logged, reported)
    assert is_same_test(identity(reported), logged)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a.py::test_x[1]", "a.py::test_x[2]"),
        ("a.py::Add::test_x", "a.py::Mul::test_x"),
        ("a.py::test_x", "b.py::test_x"),
        ("test_x", "slow_test_x"),
    ],
)
def test_namesakes_are_different_tests(one, other):
    assert not is_same_test(one, other)
