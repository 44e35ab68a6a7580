"""Rewrites workflows/requirements.txt: the wheels that the Action installs, each with its hash.

Run it with Python 3.11 on Linux, x86-64. The versions are those of constraints.txt.
"""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.utils import canonicalize_name

from bot.action.install import LOCK

ROOT = Path(__file__).parents[1]
_HEADING = "# What the Action installs with Python 3.11 on Linux, x86-64. `make lock` rewrites this file.\n"


def main() -> None:
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    options = ["--quiet", "--dry-run", "--ignore-installed", "--only-binary=:all:", "--report=-"]
    command = [sys.executable, "-m", "pip", "install", *options, f"--constraint={ROOT / 'constraints.txt'}"]
    report = json.loads(subprocess.run([*command, *wanted], stdout=subprocess.PIPE, check=True).stdout)
    lines = [
        f"{canonicalize_name(one['metadata']['name'])}=={one['metadata']['version']}"
        f" --hash=sha256:{one['download_info']['archive_info']['hashes']['sha256']}\n"
        for one in report["install"]
    ]
    LOCK.write_text(_HEADING + "".join(sorted(lines)))


if __name__ == "__main__":
    main()
