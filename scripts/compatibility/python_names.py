"""Compares two trees' modules, functions, classes and arguments, without importing either."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

_PACKAGES = ("bot", "backend_checks")
# A table or a limit may hold something else, and an annotation is no behaviour.
_HARMLESS = (griffe.BreakageKind.ATTRIBUTE_CHANGED_VALUE, griffe.BreakageKind.RETURN_CHANGED_TYPE)
_PLUMBING = ("structlog.get_logger", "typing.TypeVar", "typing.ParamSpec")


class _AsCallersSeeIt(griffe.Extension):
    def on_attribute_instance(self, *, attr: griffe.Attribute, **kwargs: Any) -> None:
        if isinstance(attr.value, griffe.ExprCall) and attr.value.canonical_path in _PLUMBING:
            attr.public = False

    def on_package(self, *, pkg: griffe.Module, **kwargs: Any) -> None:
        self._follow_renames(pkg)

    def _follow_renames(self, holder: griffe.Object) -> None:
        """`old_name = new_name` keeps a function or class, where griffe would see a variable."""
        for name, member in list(holder.members.items()):
            if isinstance(member, griffe.Module | griffe.Class):
                self._follow_renames(member)
            elif isinstance(member, griffe.Attribute) and _names_code(member):
                assert isinstance(member.value, griffe.Expr)
                holder.members[name] = griffe.Alias(name, member.value.canonical_path, parent=holder)
                holder.members[name].public = not name.startswith("_")


def _names_code(attribute: griffe.Attribute) -> bool:
    if attribute.annotation or not isinstance(attribute.value, griffe.ExprName | griffe.ExprAttribute):
        return False
    try:
        named = attribute.modules_collection.get_member(attribute.value.canonical_path)
        return bool(named.is_function or named.is_class)
    except (KeyError, griffe.AliasResolutionError, griffe.CyclicAliasError):
        return False


def broken_names(old: Path, new: Path) -> Iterator[str]:
    for before, after in zip(_load(old), _load(new), strict=True):
        for breakage in griffe.find_breaking_changes(before, after):
            if breakage.kind not in _HARMLESS and not _is_only_respelt(breakage):
                yield _explain(breakage)


def _load(tree: Path) -> list[griffe.Object | griffe.Alias]:
    loader = griffe.GriffeLoader(
        search_paths=[tree], extensions=griffe.load_extensions(_AsCallersSeeIt), allow_inspection=False
    )
    return [loader.load(package, try_relative_path=False) for package in _PACKAGES]


def _is_only_respelt(breakage: griffe.Breakage) -> bool:
    if breakage.kind is griffe.BreakageKind.PARAMETER_CHANGED_DEFAULT:
        # It declares a comment command's flag, which is compared with the other offers.
        return all(
            str(one.default).startswith("argument(") for one in (breakage.old_value, breakage.new_value)
        )
    if breakage.kind is not griffe.BreakageKind.CLASS_REMOVED_BASE:
        return False
    assert isinstance(breakage.obj, griffe.Class)
    # A base class that moved, or that is now a base's base, is still a base.
    ancestors = [breakage.obj, *breakage.obj.mro()]
    return _short_name(breakage.old_value[0]) in {
        _short_name(base) for one in ancestors for base in one.bases
    }


def _short_name(base: object) -> str:
    return str(base).partition("[")[0].rpartition(".")[2]


def _explain(breakage: griffe.Breakage) -> str:
    old, new = breakage.old_value, breakage.new_value
    parameter = next((one for one in (old, new) if isinstance(one, griffe.Parameter)), None)
    subject = f"{breakage.obj.path}({parameter.name})" if parameter else breakage.obj.path
    if breakage.kind is griffe.BreakageKind.PARAMETER_CHANGED_DEFAULT:
        return f"{subject}: its default was {old.default}, and is {new.default}"
    return f"{subject}: {breakage.kind.value.lower()}"
