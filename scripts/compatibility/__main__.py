import sys
import tomllib
from pathlib import Path

from scripts.compatibility.offers import broken_offers, offers_of, released_offers
from scripts.compatibility.python_names import broken_names
from scripts.compatibility.released import RELEASED, ROOT, NotInHistory, released_tree

CORRECTIONS = Path(__file__).with_name("corrections.toml")


def breaks(tree: Path) -> list[str]:
    """What worked in the release, and would not in `tree`."""
    found = [*broken_names(released_tree(), tree), *broken_offers(released_offers(), offers_of(tree))]
    # Only a default can be excused: whatever was accepted must still be.
    corrected = {line for line in tomllib.loads(CORRECTIONS.read_text()) if ": its default was " in line}
    return [line for line in dict.fromkeys(found) if line not in corrected]


def main(tree: Path = ROOT) -> int:
    try:
        found = breaks(tree)
    except NotInHistory as error:
        print(error, file=sys.stderr)
        return 2
    for line in found:
        print(line)
    if found:
        print(
            f"\nThese worked in {RELEASED[:7]}. See CONTRIBUTING.md.",
            file=sys.stderr,
        )
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
