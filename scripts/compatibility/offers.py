"""Compares two trees' command lines, comment commands, routes, configuration keys and queued tasks."""

import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock

from scripts.compatibility.released import CACHE, ROOT, released_tree

Traits = dict[str, Any]
Offers = dict[str, Traits]

_DESCRIBE = Path(__file__).with_name("describe.py")


def offers_of(tree: Path) -> Offers:
    """In a process of its own, since both trees' packages have the same names."""
    environment = os.environ | {"PYTHONPATH": str(tree)}
    described: Offers = json.loads(
        subprocess.check_output([sys.executable, "-P", _DESCRIBE], cwd=tree, env=environment)
    )
    return described


def released_offers() -> Offers:
    tree = released_tree()
    # The libraries have a part in the description, so a new lock makes a new one.
    made_by = hashlib.sha256(_DESCRIBE.read_bytes() + (ROOT / "constraints.txt").read_bytes())
    file = CACHE / f"{tree.name}-{made_by.hexdigest()[:12]}.json"
    with FileLock(CACHE / "lock"):
        if not file.exists():
            file.write_text(json.dumps(offers_of(tree)))
        kept: Offers = json.loads(file.read_text())
    return kept


def broken_offers(old: Offers, new: Offers) -> Iterator[str]:
    for name, traits in old.items():
        if name in new:
            yield from (f"{name}: {change}" for change in _narrowings(traits, new[name]))
        elif _parent(name) in new or _parent(name) not in old:
            yield f"{name}: was removed"
    for name, traits in new.items():
        is_new = old.keys().isdisjoint(traits.get("spellings", [name]))
        if is_new and traits.get("required") and _parent(name) in old and _had_parts(old[_parent(name)]):
            yield f"{name}: is new, and required"


def _parent(name: str) -> str:
    return name.rpartition(" > ")[0]


def _had_parts(traits: Traits) -> bool:
    """False for a plain value, which may gain a longer form with required keys of its own."""
    return "object" in (traits.get("accepts", {}).get("types") or ["object"])


def _narrowings(old: Traits, new: Traits) -> Iterator[str]:
    if new.get("required") and not old.get("required"):
        yield "is now required"
    for kind, taken in new.get("accepts", {}).items():
        before = old["accepts"][kind]
        if taken is not None and before is None:
            yield f"now takes only the {kind} {taken}"
        elif taken is not None and (lost := [one for one in before if one not in taken]):
            yield f"no longer takes the {kind} {lost}"
    for side, tighter in (("least", max), ("most", min)):
        for keyword, limit in new.get(side, {}).items():
            before = old[side].get(keyword)
            if limit is not None and (before is None or tighter(before, limit) != before):
                yield f"its {keyword} was {before}, and is {limit}"
    for trait, value in old.get("fixed", {}).items():
        if (now := new["fixed"].get(trait, value)) != value:
            yield f"its {trait} was {value!r}, and is {now!r}"
