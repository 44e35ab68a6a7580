"""Prints, as JSON, what the tree in the working directory offers to users and to its own stored work.

It is run on the released tree too, so it may use only names that the release had. Each offer has a name, such
as `command line > pick > --onto`, and some of these traits:

- `required`: whoever uses its parent must give it.
- `accepts`: the spellings, types or values that it takes. Absent if it takes anything.
- `least`, `most`: its limits, by JSON Schema's keyword.
- `fixed`: what may not change at all, such as its default.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_type_hints

import click
from fastapi.openapi.utils import get_openapi
from pydantic import Field, create_model
from pydantic_core import to_jsonable_python
from ruamel.yaml import YAML

import bot
from bot.cli import lamplighter
from bot.config.schema import Config
from bot.routes.deliveries import TASKS
from bot.routes.features import COMMANDS, CONFIG_FILES
from bot.settings import Settings
from bot.sim.rest import ROUTES
from bot.web.dashboard.site import create_dashboard
from bot.web.server import create_web_app

Json = dict[str, Any]
Offers = Iterator[tuple[str, Json]]

_LEAST = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_MOST = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


def command_line(command: click.Command, name: str) -> Offers:
    yield name, {}
    positions = (one for one in command.params if isinstance(one, click.Argument))
    for position, one in enumerate(positions, 1):
        yield f"{name} > argument {position}", _parameter(one)
    for one in command.params:
        if isinstance(one, click.Option):
            yield from _flags(name, [*one.opts, *one.secondary_opts], _parameter(one))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for sub in command.list_commands(context):
            if found := command.get_command(context, sub):
                yield from command_line(found, f"{name} > {sub}")


def _parameter(parameter: click.Parameter) -> Json:
    told = parameter.to_info_dict()
    default = None if callable(told["default"]) else told["default"]
    return {
        "required": parameter.required,
        "accepts": {
            "values": told["type"].get("choices"),
            "counts": None if parameter.multiple or parameter.nargs < 0 else [parameter.nargs],
        },
        "least": {"minimum": told["type"].get("min")},
        "most": {"maximum": told["type"].get("max")},
        "fixed": {"default": default, "being a switch": told.get("is_flag")},
    }


def _flags(parent: str, flags: list[str], traits: Json) -> Offers:
    """A new spelling of a required flag is no new requirement, so each names the others."""
    for flag in flags:
        yield f"{parent} > {flag}", traits | {"spellings": [f"{parent} > {other}" for other in flags]}


def comment_commands() -> Offers:

    for command in COMMANDS:
        for word in (command.name, *command.aliases):
            name = f"comment > {word}"
            places = ["pull requests", "issues"] if command.on_issues else ["pull requests"]
            yield name, {"accepts": {"places": places}, "fixed": {"role": command.needs.name}}
            position = 0
            for declared in command.arguments:
                flags, traits = declared.metadata["flags"], _comment_argument(declared.metadata)
                yield from _flags(name, list(flags), traits)
                if not flags:
                    position += 1
                    yield f"{name} > argument {position}", traits


def _comment_argument(declared: Any) -> Json:
    options = declared["options"]
    count = options.get("nargs", "+" if declared["phrase"] else None)
    counts = {None: ["one"], "?": ["none", "one"], "+": ["one", "many"], "*": None}.get(count, [count])
    return {
        "required": options.get("required", False) if declared["flags"] else count not in ("?", "*"),
        "accepts": {"values": options.get("choices"), "counts": counts},
        "fixed": {"default": options.get("default"), "being a switch": options.get("action") == "store_true"},
    }


def configuration() -> Offers:

    for file in CONFIG_FILES:
        yield f"file > {file.path}", {}
    for name, model in (("configuration", Config), ("setting", Settings)):
        schema = model.model_json_schema()
        yield from _input(name, schema, schema)


def tasks() -> Offers:

    for name, task in TASKS.items():
        hints, defaults = get_type_hints(task.run), task.run.__kwdefaults__ or {}
        # Under aliases, since pydantic keeps some names for itself.
        fields: Json = {
            f"field_{index}": (hint, Field(defaults.get(argument, ...), alias=argument))
            for index, (argument, hint) in enumerate(hints.items())
            if argument not in ("ctx", "return")
        }
        schema = create_model(name, **fields).model_json_schema()
        yield from _input(f"task > {name}", schema, schema)


def routes() -> Offers:

    services: Any = _Anything()
    dashboard = create_dashboard(services)
    for app in (create_web_app(services), dashboard):
        for method, path in _endpoints(app.routes):
            yield f"route > {method} {_unnamed(path)}", {}
    described = get_openapi(title="Routes", version="0", routes=dashboard.routes)
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            yield from _operation(f"route > {method.upper()} {_unnamed(path)}", operation, described)
    for route in ROUTES:
        yield f"simulator route > {route.method} {_unnamed(route.template)}", {}


class _Anything(SimpleNamespace):
    """Stands for the services, which routes only keep for later."""

    def __getattr__(self, name: str) -> "_Anything":
        return self

    def __call__(self, *args: object, **kwargs: object) -> "_Anything":
        return self


def _endpoints(declared: Any) -> Iterator[tuple[str, str]]:
    for route in declared:
        if included := getattr(route, "original_router", None):
            yield from _endpoints(included.routes)
        else:
            yield from ((method, route.path) for method in getattr(route, "methods", None) or ["GET"])


def _unnamed(path: str) -> str:
    """What a path's parts are called is nothing to its callers."""
    return re.sub(r"\{[^}]*\}", "{}", path)


def _operation(name: str, operation: Json, document: Json) -> Offers:
    for one in operation.get("parameters", ()):
        if one["in"] == "query":
            yield from _input(f"{name} > ?{one['name']}", one["schema"], document, one["required"])
    if answer := operation["responses"].get("200", {}).get("content", {}).get("application/json"):
        # An answer may gain fields and values, so only its fields' names count.
        yield from ((field, {}) for field, _ in _input(f"{name} > answer", answer["schema"], document))


def workflows() -> Offers:
    read = YAML(typ="safe").load
    declared = {"action.yml": read(Path("action.yml"))}
    for file in Path("workflows").glob("*.yml"):
        triggers = read(file)["on"]
        declared |= {
            f"{file.name} on {event}": triggers[event] or {}
            for event in ("workflow_call", "workflow_dispatch")
            if event in triggers
        }
    for name, holder in declared.items():
        yield f"workflow > {name}", {}
        for key, one in holder.get("inputs", {}).items():
            required = one.get("required", False) and "default" not in one
            yield (
                f"workflow > {name} > {key}",
                {"required": required, "fixed": {"default": one.get("default")}},
            )


def _input(
    name: str, schema: Json, document: Json, required: bool = False, within: tuple[Json, ...] = ()
) -> Offers:
    """The value that a JSON schema describes, and every value inside it."""
    shapes = [shape for shape in _shapes(schema, document) if shape not in within]
    types = [shape.get("type") for shape in shapes]
    values = [
        shape.get("enum") or ([shape["const"]] if "const" in shape else None) for shape in _given(shapes)
    ]
    is_section = any("properties" in shape for shape in shapes)  # Its keys have their own defaults.
    yield (
        name,
        {
            "required": required,
            "accepts": {
                "types": None if None in types else types + ["integer"] * ("number" in types),
                "values": None if None in values else [value for some in values for value in some or ()],
            },
            "least": {key: shape[key] for shape in shapes for key in _LEAST if key in shape},
            "most": {key: shape[key] for shape in shapes for key in _MOST if key in shape},
            "fixed": {} if is_section else {"default": schema.get("default")},
        },
    )
    for shape in shapes:
        inner = {"*": shape.get("items") or shape.get("additionalProperties"), **shape.get("properties", {})}
        for key, one in inner.items():
            if isinstance(one, dict):
                needed = key in shape.get("required", ())
                yield from _input(f"{name} > {key}", one, document, needed, (*within, shape))


def _given(shapes: list[Json]) -> list[Json]:
    return [shape for shape in shapes if shape.get("type") != "null"]


def _shapes(schema: Json, document: Json) -> Iterator[Json]:
    """The alternatives that a schema allows, with references followed."""
    if "$ref" in schema:
        target = document
        for step in schema["$ref"].split("/")[1:]:
            target = target[step]
        yield from _shapes(target, document)
    elif alternatives := schema.get("anyOf") or schema.get("oneOf"):
        for one in alternatives:
            yield from _shapes(one, document)
    else:
        yield schema


def describe() -> dict[str, Json]:

    assert Path(bot.__file__).parents[1].samefile("."), (
        f"another copy of the bot was imported: {bot.__file__}"
    )
    parts = (
        command_line(lamplighter, "command line"),
        comment_commands(),
        configuration(),
        tasks(),
        routes(),
        workflows(),
    )
    return {name: traits for part in parts for name, traits in part}


if __name__ == "__main__":
    print(json.dumps(to_jsonable_python(describe(), fallback=str)))
