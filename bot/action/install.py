"""Installs the Action's dependencies, before which only the standard library can be imported.

Any workflow on the default branch can write the Actions cache, also one that runs a fork's code. So the cache
holds nothing but wheels, and pip takes each only if it has the hash that the lock gives.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

LOCK = Path(__file__).parents[2] / "workflows" / "requirements.txt"
BUNDLE = Path("lamplighter-wheels.zip")

_LOCKED = ("--no-deps", "--only-binary=:all:", "--require-hashes")


def name_cache() -> None:
    _output("key", f"lamplighter-wheels-{hashlib.sha256(LOCK.read_bytes()).hexdigest()[:20]}")


def install(source: str) -> None:
    if install_bundle():
        print("Installed the locked packages from the cache.")
    elif _download_bundle() and install_bundle():
        print("Downloaded and installed the locked packages.")
        _output("downloaded", "true")
    # The lock is for Linux on x86-64. Elsewhere pip chooses.
    if not _pip("check") and not _pip("install", "--", source, loud=True):
        sys.exit("Lamplighter could not be installed.")


def install_bundle() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(BUNDLE) as bundle:
                bundle.extractall(folder, [name for name in bundle.namelist() if name.endswith(".whl")])
        except Exception:  # Whatever is wrong with it, a download replaces it.
            return False
        return _pip("install", "--no-index", "--no-compile", f"--find-links={folder}", *_LOCKED, f"-r{LOCK}")


def _download_bundle() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        if not _pip("download", f"--dest={folder}", *_LOCKED, f"-r{LOCK}"):
            return False
        with zipfile.ZipFile(BUNDLE, "w") as bundle:
            for wheel in sorted(Path(folder).iterdir()):
                bundle.write(wheel, wheel.name)
    return True


def _pip(*arguments: str, loud: bool = False) -> bool:
    command = [sys.executable, "-P", "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    return subprocess.run(command, capture_output=not loud, check=False).returncode == 0


def _output(name: str, value: str) -> None:
    with Path(os.environ.get("GITHUB_OUTPUT", os.devnull)).open("a", encoding="utf-8") as outputs:
        outputs.write(f"{name}={value}\n")


if __name__ == "__main__":
    if sys.argv[1] == "--name-cache":
        name_cache()
    else:
        install(sys.argv[1])
