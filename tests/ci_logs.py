"""Made-up job logs."""

ADD = "FAILED tests/test_ops.py::test_add - AssertionError: expected 2, got 3"
VIEW = "FAILED tests/test_ops.py::test_view - RuntimeError: no delegate was made"
CONV = "FAILED tests/test_nn.py::TestConv::test_bias[int8] - ValueError: bad shape"
OUTAGE = "fatal: unable to access 'https://git.example.org/dep.git/': Could not resolve host: git.example.org"
DISK = "OSError: [Errno 28] No space left on device"
NO_SECRET = "##[error]Input required and not supplied: vendor-token"


def log_of(*failures):
    lines = [
        "##[group]Run make check",
        "##[endgroup]",
        *failures,
        "##[error]Process completed with exit code 1.",
    ]
    return "".join(f"2026-03-01T10:00:{at:02}.0000000Z {line}\n" for at, line in enumerate(lines))
