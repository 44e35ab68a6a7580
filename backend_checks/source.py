"""Makes ExecuTorch's backends come from a checkout, and loads the code that a cell runs."""

import pkgutil
import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from backend_checks.spec import BadInput

if TYPE_CHECKING:
    from backend_checks.lowering import Backend

_CASES_MODULE = "lamplighter_cases"
_import_errors: dict[str, Exception] = {}


def use_checkout(checkout: Path | None) -> None:
    """Call before any backend is imported. `exir` and native code still come from the installed wheel."""
    if checkout:
        backends = import_module("executorch.backends")
        backends.__path__ = [str(checkout / "backends"), *backends.__path__]


def load_backend(reference: str) -> "type[Backend]":
    module = reference.partition(":")[0]
    # A second attempt would trip over what the first left half done, and hide the real cause.
    if module in _import_errors:
        raise _import_errors[module]
    try:
        backend: type[Backend] = pkgutil.resolve_name(reference)
    except Exception as error:
        _import_errors[module] = error
        raise
    return backend


def load_cases(file: Path) -> ModuleType:
    sys.path.append(str(file.parent))  # A case may import its neighbours.
    # Under a name in `sys.modules`, because a strict export looks a function's module up there.
    module = sys.modules[_CASES_MODULE] = ModuleType(_CASES_MODULE)
    module.__file__ = str(file)
    SourceFileLoader(_CASES_MODULE, str(file)).exec_module(module)
    return module


def require_from_checkout(package: str | None, checkout: Path | None) -> None:
    """Python falls back on the wheel for what the checkout lacks, which would test the wrong code."""
    if not (package and checkout):
        return
    for name, module in list(sys.modules.items()):
        if name.startswith(f"executorch.backends.{package}."):
            file = getattr(module, "__file__", None) or ""
            if file.endswith(".py") and not Path(file).is_relative_to(checkout / "backends"):
                raise BadInput(f"{name} is not in the checkout, so the installed copy would be tested")
