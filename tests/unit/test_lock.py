from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.lock import LOCK, declared


def test_the_lock_pins_every_dependency_within_its_bounds_and_names_no_place():
    pins = dict(line.split("==") for line in LOCK.read_text().splitlines() if not line.startswith("#"))
    assert all(Requirement(f"{name}=={version}") and "+" not in version for name, version in pins.items())
    unlocked = [
        str(one)
        for one in declared()
        if (pin := pins.get(canonicalize_name(one.name))) is None or pin not in one.specifier
    ]
    assert unlocked == [], "run `make lock`"
