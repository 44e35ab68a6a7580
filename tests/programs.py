"""Programs that the tests drive."""

import os
import shutil
import sys
from pathlib import Path

import pytest

_FROM_CONDA = ("act", "actionlint")


def program(name):
    """Its path. Without one that only conda-forge has, the test is skipped, except in `.ci/run`."""
    folders = (
        Path(sys.executable).parent,
        Path(__file__).parents[1] / ".tools/conda/bin",
        os.environ["PATH"],
    )
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not found and name in _FROM_CONDA and not os.environ.get("REQUIRE_TOOLS"):
        pytest.skip(f"{name} is not installed; `make tools` fetches it if micromamba or conda is")
    assert found, f"{name} is not installed; run `make tools`"
    return found
