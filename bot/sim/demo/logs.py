"""The ways in which the story's jobs fail, and the logs that they leave."""

import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta

CHECK_OUT = "Check out"
_CHECKED_OUT = """\
##[group]Run actions/checkout@v4
with:
  submodules: recursive
##[endgroup]
Syncing repository: firefly/glow
[command]/usr/bin/git submodule update --init --recursive
"""
_IN_CONTAINER = """\
Submodule path 'third-party/flatpack': checked out
##[group]Run ci/in_container.py
shell: /usr/bin/bash -e {{0}}
##[endgroup]
Starting container {container}
"""
# The line that ends nearly every failing job, and tells nothing.
_WRAPPER = """\
Traceback (most recent call last):
  File "/home/runner/work/glow/ci/in_container.py", line 58, in <module>
    run(command)
  File "/home/runner/work/glow/ci/in_container.py", line 31, in run
    raise RuntimeError(f"Command {{command}} failed with exit code {{code}}")
RuntimeError: Command docker exec -t {container} /exec failed with exit code 1
##[error]Process completed with exit code 1.
"""
_CLEAN_UP = "Post job cleanup.\nCleaning up orphan processes\n"


@dataclass(frozen=True)
class Failure:
    step: str | None
    output: str | None
    """None when the runner vanished and took the log with it."""


LOST_RUNNER = Failure(None, None)

RACY_TEST = Failure(
    "Run tests",
    """\
[==========] Running 212 tests from 31 test suites.
[ RUN      ] ThreadPoolTest.DrainsBeforeShutdown
runtime/test/thread_pool_test.cpp:88: Failure
Expected equality of these values:
  finished.load()
    Which is: 63
  64
[  FAILED  ] ThreadPoolTest.DrainsBeforeShutdown (41 ms)
[  PASSED  ] 211 tests.
""",
)

OVERSIZED_BINARY = Failure(
    "Measure the runtime",
    """\
[100%] Linking CXX executable size_test
/usr/bin/ld: size_test section `.text' will not fit in region `FLASH'
/usr/bin/ld: region `FLASH' overflowed by 2112 bytes
collect2: error: ld returned 1 exit status
""",
)

MISSING_SECRET = Failure(
    "Fetch the phone SDK",
    """\
Fetching the phone SDK
ci/fetch_phone_sdk.sh: line 9: PHONE_SDK_TOKEN: parameter null or not set
""",
)

BROKEN_IOS_DEMO = Failure(
    "Build the demo app",
    """\
Compiling CameraView.swift
examples/ios/CameraView.swift:47:21: error: cannot find 'GlowSession' in scope
        let model = GlowSession(path: modelPath)
                    ^~~~~~~~~~~
** BUILD FAILED **
""",
)

WITHDRAWN_PACKAGE = Failure(
    "Install the wheel",
    """\
Processing ./dist/glow-1.1.0.dev0-py3-none-any.whl
ERROR: Could not find a version that satisfies the requirement dsp-toolkit==2.4.1 (from glow)
ERROR: No matching distribution found for dsp-toolkit==2.4.1
""",
)

WRONG_NUMBERS = Failure(
    "Run tests",
    """\
collected 3 items

backends/arm/test/test_detach_copy.py ..F                                [100%]

=================================== FAILURES ===================================
____________________________ test_detach_copy_int8 _____________________________

    def test_detach_copy_int8():
        lowered = lower(DetachCopy(), quantize=True)
>       assert lowered.delegates == 1
E       assert 0 == 1

backends/arm/test/test_detach_copy.py:34: AssertionError
=========================== short test summary info ============================
FAILED backends/arm/test/test_detach_copy.py::test_detach_copy_int8 - assert 0 == 1
========================= 1 failed, 2 passed in 48.20s =========================
""",
)

WRONG_NUMBERS_REPORT = """\
<testsuite name="backends/arm" tests="3" failures="1" time="48.2">
  <testcase classname="test_detach_copy" name="test_detach_copy_fp32" time="14.1"/>
  <testcase classname="test_detach_copy" name="test_detach_copy_fp16" time="15.6"/>
  <testcase classname="test_detach_copy" name="test_detach_copy_int8" time="18.5">
    <failure message="assert 0 == 1">backends/arm/test/test_detach_copy.py:34: AssertionError</failure>
  </testcase>
</testsuite>
"""

LOST_SUBMODULE = Failure(
    CHECK_OUT,
    """\
fatal: remote error: upload-pack: not our ref 5be0a7c41d9e3f6a82c07b15e4d8f29a6c31b7d0
##[error]The process '/usr/bin/git' failed with exit code 1
""",
)


def job_log(job_id: int, started: datetime, failure: Failure | None) -> str:
    """A whole log as Actions stores it, with a time on every line."""
    container = hashlib.sha256(str(job_id).encode()).hexdigest()
    if failure is None:
        steps = _IN_CONTAINER.format(container=container) + "Done.\n"
    elif failure.step == CHECK_OUT:
        steps = str(failure.output)
    else:
        steps = "".join(
            [
                _IN_CONTAINER.format(container=container),
                str(failure.output),
                _WRAPPER.format(container=container),
            ]
        )
    return "".join(
        f"{started + timedelta(seconds=number):%Y-%m-%dT%H:%M:%S}.0000000Z {line}\n"
        for number, line in enumerate((_CHECKED_OUT + steps + _CLEAN_UP).splitlines())
    )
