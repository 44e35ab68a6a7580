"""What a checkout of ExecuTorch supplies, and whether it is of a release that can be tested."""

import re
from importlib.metadata import distribution
from pathlib import Path

from backend_checks.results import NOT_SUPPORTED
from backend_checks.spec import BadInput

PARTS = ("backends", "exir", "schema")
"""The folders that are taken from a checkout. The rest needs building, so it comes from the wheel."""
FROM_THE_WHEEL = "the runtime, the kernels, `extension`, `devtools` and all compiled code"

OLDEST, NEWEST = (1, 4), (1, 7)
"""The release before the pinned wheel's, and what `main` may be called while that wheel is current."""
# For a folder with no version.txt: these all came with release 1.4.
_SINCE_OLDEST = ("_program_utils.py", "passes/legalize_portable_dim_order_pass.py")


def installed() -> Path:
    """The wheel's own folder, which has the same parts and ships their tests."""
    return Path(str(distribution("executorch").locate_file("executorch"))).resolve()


def require_checkout(folder: Path) -> None:
    if not (folder / "backends").is_dir():
        raise BadInput(f"{folder} is not a checkout of ExecuTorch: it has no backends folder")


def supplied(checkout: Path | None) -> tuple[str, ...]:
    return tuple(part for part in PARTS if checkout and (checkout / part).is_dir())


def why_not_supported(checkout: Path | None) -> str | None:
    if checkout is None:
        return None
    span = "{}.{} to {}.{}".format(*OLDEST, *NEWEST)
    file, exir = checkout / "version.txt", checkout / "exir"
    text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
    if version := re.match(r"\s*(\d{1,4})\.(\d{1,4})", text):
        if not OLDEST <= (int(version[1]), int(version[2])) <= NEWEST:
            return f"{NOT_SUPPORTED}: it is ExecuTorch {version[1]}.{version[2]}, and the checks know {span}"
    elif (exir / "program").is_dir() and not any((exir / name).exists() for name in _SINCE_OLDEST):
        return f"{NOT_SUPPORTED}: its exir is too old, and the checks know ExecuTorch {span}"
    return None
