"""Makes ExecuTorch's Python come from a checkout, and loads the code that a cell runs."""

import pkgutil
import sys
from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.resources.readers import MultiplexedPath
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any

from backend_checks.checkout import PARTS, installed
from backend_checks.spec import BadInput
from backend_checks.tracing import ProbingLoader

if TYPE_CHECKING:
    from backend_checks.lowering import Backend

_CASES_MODULE = "lamplighter_cases"
_SERIALIZER = "executorch.exir._serialize"
_import_errors: dict[str, Exception] = {}


class _Checkout(MetaPathFinder):
    """`exir`, `schema` and each backend come wholly from the checkout if it has them.

    Merely putting it first on the path would let the wheel fill in a module that the change deleted.
    """

    def __init__(self, root: Path, watched: Mapping[str, Collection[int]]) -> None:
        self.root = root
        self.watched = {module_name(path): (str(root / path), set(lines)) for path, lines in watched.items()}

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = self._whole_part(name)
        if name == _SERIALIZER or name in self.watched:
            spec = spec or PathFinder.find_spec(name, path)
        if spec and name in self.watched and spec.origin == self.watched[name][0]:
            spec.loader = ProbingLoader(name, *self.watched[name])
        return self._with_schema(spec) if name == _SERIALIZER else spec

    def _whole_part(self, name: str) -> ModuleSpec | None:
        match name.split("."):
            case ["executorch", "backends", backend]:
                folder = self.root / "backends" / backend
            case ["executorch", part] if part in PARTS and part != "backends":
                folder = self.root / part
            case _:
                return None
        spec = PathFinder.find_spec(name, [str(folder.parent)]) if folder.is_dir() else None
        if spec:
            spec.submodule_search_locations = [str(folder)]
        return spec

    def _with_schema(self, spec: ModuleSpec | None) -> ModuleSpec | None:
        """Building the wheel copies the schema into this package. The checkout must not be written to."""
        if spec and spec.origin:
            folders = (self.root / "schema", Path(spec.origin).parent, installed() / "schema")
            files = MultiplexedPath(*filter(Path.is_dir, folders))
            vars(spec.loader)["get_resource_reader"] = lambda _name: SimpleNamespace(files=lambda: files)
        return spec


def module_name(path: str) -> str:
    return "executorch." + path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def use_checkout(checkout: Path | None, watched: Mapping[str, Collection[int]] | None = None) -> None:
    """Call before ExecuTorch is imported. The runtime and all native code still come from the wheel."""
    import_module("backend_checks.shims")
    if checkout:
        sys.meta_path.insert(0, _Checkout(checkout, watched or {}))
        backends = import_module("executorch.backends")
        backends.__path__ = [str(checkout / "backends"), *backends.__path__]


def load(reference: str) -> Any:
    """A module, or `module:name`."""
    module, _, name = reference.partition(":")
    # A second attempt would trip over what the first left half done, and hide the real cause.
    if module in _import_errors:
        raise _import_errors[module]
    try:
        return pkgutil.resolve_name(reference) if name else import_module(module)
    except Exception as error:
        _import_errors[module] = error
        raise


def load_backend(reference: str) -> "type[Backend]":
    backend: type[Backend] = load(reference)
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
