"""Where a checkout keeps its tests."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

_NAME_LIMIT = 64
_OTHERS_CODE = {"third-party", "third_party", "FACTO"}


@dataclass(frozen=True)
class Area:
    name: str
    """The target that its test files are cells of."""
    folder: str
    stand_ins: tuple[str, ...] = ()
    """Modules without which its tests cannot be imported."""
    preload: tuple[str, ...] = ()
    """Slow imports that most of its tests share."""


_ARM_TESTER = "executorch.backends.arm.test.tester.test_pipeline"
SHARED = (Area("exir", "exir"), Area("schema", "schema"), Area("transforms", "backends/transforms"))
AREAS = (
    *SHARED,
    Area("arm", "backends/arm", preload=(_ARM_TESTER,)),
    Area("nxp", "backends/nxp", ("backend_checks.vendors.neutron_sdk",), ("backend_checks.vendors.nxp",)),
    Area("cadence", "backends/cadence", preload=("executorch.backends.cadence.aot.compiler",)),
    Area("cortex-m", "backends/cortex_m", preload=("executorch.backends.cortex_m.test.tester",)),
    Area("xnnpack", "backends/xnnpack", preload=("executorch.backends.xnnpack.test.tester",)),
)


def area_of(path: str) -> Area | None:
    """Any other backend is an area too, whose tests run only when it changes."""
    file = PurePosixPath(path)
    for area in AREAS:
        if file.is_relative_to(area.folder):
            return area
    if len(file.parts) > 2 and file.parts[0] == "backends":
        return Area(_as_name(file.parts[1]), "/".join(file.parts[:2]))
    return None


def is_test_file(path: str) -> bool:
    file = PurePosixPath(path)
    named = file.name.startswith("test_") or file.stem.endswith("_test")
    return named and file.suffix == ".py" and not _OTHERS_CODE & set(file.parts) and bool(area_of(path))


def is_test_code(path: str) -> bool:
    """A test, or something that only tests use."""
    return is_test_file(path) or bool({"test", "tests"} & set(PurePosixPath(path).parts[:-1]))


def find_test_files(checkout: Path, areas: Iterable[Area] = AREAS) -> list[str]:
    found = {
        file.relative_to(checkout).as_posix()
        for area in areas
        for file in (checkout / area.folder).rglob("*test*.py")
    }
    return sorted(filter(is_test_file, found))


def cell_name(path: str) -> tuple[str, str]:
    """The target and the case of a test file."""
    area = area_of(path)
    assert area
    return area.name, _as_name(path.removeprefix(f"{area.folder}/").removesuffix(".py").replace("/", "."))


def _as_name(text: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_.-]", "_", text)
    if plain == text and len(text) <= _NAME_LIMIT and text[0].isalnum():
        return text
    return f"{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:6]}-{plain[7 - _NAME_LIMIT :]}"
