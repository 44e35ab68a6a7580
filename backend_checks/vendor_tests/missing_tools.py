"""Tells a test that lacks a tool from one that fails."""

import re
import shutil
import traceback
from pathlib import Path

from backend_checks.checkout import PARTS
from backend_checks.tools import NEUTRON_SDK
from backend_checks.vendor_tests.areas import is_test_code

_IN_A_REASON = re.compile(r"did not find|not (installed|available|found)|\binstall\b|\brequires\b", re.I)
_UNDER_TEST = tuple(f"executorch.{part}." for part in PARTS)


def names_a_tool(reason: str) -> bool:
    """Whether the reason for a skip or an expected failure is that something is not installed."""
    return bool(_IN_A_REASON.search(reason))


def missing_tool(error: BaseException, checkout: Path) -> tuple[str, bool] | None:
    """What is missing, and whether it is the test that asks for it. Else it may be the change that does."""
    while True:
        frames = traceback.extract_tb(error.__traceback__)
        if complaint := _complaint(error, frames):
            ours = [Path(frame.filename) for frame in frames if Path(frame.filename).is_relative_to(checkout)]
            by_test = not ours or is_test_code(ours[-1].relative_to(checkout).as_posix())
            return complaint, by_test or complaint == NEUTRON_SDK.complaint
        if error.__cause__ is None:
            return None
        error = error.__cause__


def _complaint(error: BaseException, frames: traceback.StackSummary) -> str | None:
    text = str(error)
    if isinstance(error, ModuleNotFoundError) and error.name and not error.name.startswith(_UNDER_TEST):
        return f"the Python package {error.name} is not installed"
    if text == NEUTRON_SDK.complaint:
        return text
    if isinstance(error, FileNotFoundError) and frames and Path(frames[-1].filename).name == "subprocess.py":
        return f"the program {error.filename} is not installed"
    if isinstance(error, OSError) and text.startswith(("Did not find", "Could not load this library")):
        return text.partition(". ")[0]
    if isinstance(error, TypeError):  # `Path(shutil.which("nsys"))`
        for program in re.findall(r"""which\(["']([\w.-]+)""", " ".join(f.line or "" for f in frames)):
            if not shutil.which(program):
                return f"the program {program} is not installed"
    return None
