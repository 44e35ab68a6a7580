"""GitHub's OpenAPI descriptions, fetched once from npm and cut down to what validation needs."""

import json
import shutil
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from filelock import FileLock

REST = "@octokit/openapi@24.0.0"
WEBHOOKS = "@octokit/openapi-webhooks@12.1.0"

_FOLDER = Path(__file__).parents[2] / ".tools" / "github-schemas"
_PROSE = {"description", "example", "examples", "title", "externalDocs", "x-github-breaking-changes"}


@cache
def description(package):
    file = _FOLDER / f"{package.rpartition('/')[2]}.json"
    if not file.exists():
        _FOLDER.mkdir(parents=True, exist_ok=True)
        with FileLock(_FOLDER / "lock"):
            if not file.exists():
                draft = file.with_suffix(".draft")
                draft.write_text(json.dumps(_as_json_schema(_download(package))))
                draft.replace(file)
    described = json.loads(file.read_bytes())
    if package == REST:
        # As published, an installation's account must be a user and an enterprise at once.
        _, account = described["components"]["schemas"]["installation"]["properties"]["account"]["anyOf"]
        account["anyOf"] = account.pop("allOf")
    return described


def _download(package):
    if shutil.which("npm") is None:
        raise RuntimeError(f"The tests fetch GitHub's schemas ({package}) with npm, which is not installed.")
    with tempfile.TemporaryDirectory() as folder:
        packed = subprocess.run(["npm", "pack", package], cwd=folder, capture_output=True, text=True)
        if packed.returncode:
            raise RuntimeError(f"`npm pack {package}` failed:\n{packed.stderr}")
        with tarfile.open(next(Path(folder).glob("*.tgz")), "r|gz") as archive:
            member = next(m for m in archive if m.name == "package/generated/api.github.com.json")
            return json.load(archive.extractfile(member))


def _as_json_schema(node, *, holds_names=False):
    """Drop the prose, and rewrite OpenAPI 3.0's `nullable`, which JSON Schema lacks."""
    if isinstance(node, list):
        return [_as_json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    if holds_names:
        return {name: _as_json_schema(value) for name, value in node.items()}
    kept = {
        key: _as_json_schema(value, holds_names=key in ("properties", "schemas", "parameters"))
        for key, value in node.items()
        if key not in _PROSE
    }
    return {"anyOf": [{"type": "null"}, kept]} if kept.pop("nullable", False) else kept
