"""`lamplighter check-config`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from bot.config.reading import SIZE_LIMIT, ConfigFile, decode
from bot.config.schema import Config
from bot.model.errors import InputError
from bot.routes.features import CONFIG_FILES
from bot.tasks.configuration import Review


@click.command("check-config")
@click.argument("directory", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each file.")
@click.option("--schema", is_flag=True, help="Print the JSON schema of lamplighter.yml, and check nothing.")
def command(directory: Path, as_json: bool, schema: bool) -> None:
    """Read every configuration file that the bot would read in a repository.

    Exits 0 if all are usable, and 2 with the file, the line and the cause if one is not. A part that is left
    out of a usable file, such as a label with a look-ahead pattern, is named.
    """
    if schema:
        click.echo(json.dumps(Config.model_json_schema(), indent=2))
        return
    outcomes = dict(outcome for file in CONFIG_FILES for outcome in _check(directory, file))
    for path, review in outcomes.items():
        if as_json:
            click.echo(json.dumps({"path": path, "usable": review.error is None, **asdict(review)}))
        elif review.error is None:
            click.echo("\n    but ".join([f"ok  {path}", *review.left_out]))
    if errors := [review.error for review in outcomes.values() if review.error]:
        raise InputError("; ".join(errors))
    if not outcomes:
        click.echo(f"{directory} has no configuration files, so the defaults hold.", err=as_json)


def _check(directory: Path, file: ConfigFile[Any]) -> Iterator[tuple[str, Review]]:
    path = directory / file.path
    if not path.exists():
        yield from _misnamed(directory, file)
        return
    try:
        with path.open("rb") as opened:
            parsed = file.parse(decode(opened.read(SIZE_LIMIT + 1), file.path), file.path)
    except OSError as error:
        yield file.path, Review(f"{file.path}: {error.strerror}")
    except InputError as error:
        yield file.path, Review(str(error))
    else:
        yield file.path, Review(left_out=file.left_out(parsed))


def _misnamed(directory: Path, file: ConfigFile[Any]) -> Iterator[tuple[str, Review]]:
    """A file that differs only in letter case or its ending would be ignored in silence."""
    wanted = directory / file.path
    for other in wanted.parent.iterdir() if wanted.parent.is_dir() else ():
        if other.stem.lower() == wanted.stem and other.suffix.lower() in (".yml", ".yaml", wanted.suffix):
            name = other.relative_to(directory).as_posix()
            yield name, Review(f"{name}: the bot does not read this; name it {file.path}")
