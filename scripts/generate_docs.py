"""Rewrites the parts of docs/ that come from the code."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from bot.commands.help import command_table
from bot.comments.text import cell, code, listing
from bot.config.reading import Feature
from bot.config.schema import Config
from bot.routes.features import COMMANDS
from bot.settings import Settings

DOCS = Path(__file__).parents[1] / "docs"
_GENERATED = re.compile(r"(?<=<!-- generated -->\n).*?(?=<!-- end -->)", re.S)


def outdated() -> dict[Path, str]:
    tables = {
        "commands.md": _commands(),
        "configuration.md": _keys(),
        "server.md": _settings(),
    }
    wanted = {DOCS / name: _with_table(DOCS / name, table) for name, table in tables.items()}
    wanted[DOCS / "lamplighter.schema.json"] = json.dumps(Config.model_json_schema(), indent=2) + "\n"
    return {
        path: text for path, text in wanted.items() if not path.exists() or path.read_text("utf-8") != text
    }


def _with_table(page: Path, table: str) -> str:
    return _GENERATED.sub(lambda _: f"{table}\n", page.read_text("utf-8"))


def _commands() -> str:
    names = sorted(code(command.name) for command in COMMANDS if command.on_issues)
    return f"{command_table(COMMANDS, {})}\n\nThese work on issues too: {listing(names)}."


def _keys() -> str:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for name, section in Config():
        summary = " ".join((type(section).__doc__ or "").split())
        switch = ("on" if section.enabled else "off") if isinstance(section, Feature) else ""
        rows += [f"| **`{name}`** | {switch} | **{cell(summary)}** |", *_rows(section, f"{name}.")]
    return "\n".join(rows)


def _rows(section: BaseModel, prefix: str) -> Iterator[str]:
    for name, value in section:
        if isinstance(value, BaseModel):
            yield from _rows(value, f"{prefix}{name}.")
        elif not (name == "enabled" and isinstance(section, Feature)):  # The section's own row has that.
            yield _row(prefix + name, value, type(section).model_fields[name])


def _settings() -> str:
    rows = [
        _row(f"LAMPLIGHTER_{name.upper()}", one.default, one) for name, one in Settings.model_fields.items()
    ]
    return "\n".join(["| Variable | Default | Meaning |", "|---|---|---|", *rows])


def _row(name: str, default: object, field: FieldInfo) -> str:
    written = default if isinstance(default, str) else json.dumps(to_jsonable_python(default)).strip('"')
    shown = "" if default in (None, "", (), {}) else cell(code(written, 400))
    return f"| `{name}` | {shown} | {cell(' '.join((field.description or '').split()))} |"


if __name__ == "__main__":
    for path, text in outdated().items():
        path.write_text(text, "utf-8")
        print(f"wrote {path.relative_to(DOCS.parent)}", file=sys.stderr)
