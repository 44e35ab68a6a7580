"""Holds requests, replies and webhooks to GitHub's published schemas. Each check returns its problems."""

from functools import cache

import jsonschema_rs

from tests.contract.descriptions import REST, WEBHOOKS, description

_JSON = "application/json"
# An App's commit address holds "[bot]", which a strict reading of the format forbids.
_FORMATS = {"email": lambda text: "@" in text}


def request_problems(requests):
    """What GitHub would not understand in these entries of `github.requests`."""
    return [
        f"{request.method} {request.path}: {problem}"
        for request in _described(requests)
        for problem in _check_request(request)
    ]


def reply_problems(requests):
    """Where the simulator's successful replies to them differ from GitHub's."""
    return [
        f"{request.method} {request.path} -> {request.status}: {problem}"
        for request in _described(requests)
        if request.status < 400 and request.status != 304
        for problem in _check_reply(request)
    ]


def event_problems(events):
    return [
        f"{event.name} {event.action}: {problem}"
        for event in events
        for problem in _errors(_webhook_validator(event.name, event.action), event.payload)
    ]


def operation(method, route):
    return description(REST)["paths"].get(route, {}).get(method.lower())


def body_keys(method, route):
    return _property_names(_follow(operation(method, route)["requestBody"])["content"][_JSON]["schema"])


def _described(requests):
    return [request for request in list(requests) if request.kind == "rest" and request.path != "/graphql"]


def _check_request(request):
    described = operation(request.method, request.route)
    if described is None:
        yield "no such endpoint in GitHub's description, or in the simulator"
        return
    parameters = _query_validators(request.method, request.route)
    for name, text in request.query.items():
        if name not in parameters:
            yield f"unknown query parameter {name}"
        elif not any(parameters[name].is_valid(value) for value in _readings(text)):
            yield f"bad query value {name}={text}"
    body = _follow(described.get("requestBody", {}))
    if request.body is None or (request.body == {} and not body):
        if body.get("required"):
            yield "the body is missing"
    elif not body:
        yield "it takes no body"
    else:
        yield from _errors(_body_validator(request.method, request.route), request.body)
        known = body_keys(request.method, request.route)
        if isinstance(request.body, dict):
            yield from (f"unknown field {name}" for name in request.body if name not in known)


def _check_reply(request):
    responses = operation(request.method, request.route)["responses"]
    if str(request.status) not in responses:
        yield "GitHub does not answer with this status"
    elif request.reply is not None:
        yield from _errors(_reply_validator(request.method, request.route, request.status), request.reply)


def _readings(text):
    """A query's text could stand for any of these JSON values."""
    return [text, int(text) if text.isdecimal() else {"true": True, "false": False}.get(text, text)]


def _property_names(schema):
    schema = _follow(schema)
    names = set(schema.get("properties", ()))
    for branch in (*schema.get("oneOf", ()), *schema.get("anyOf", ()), *schema.get("allOf", ())):
        names |= _property_names(branch)
    return names


def _errors(validator, instance):
    for error in validator.iter_errors(instance):
        yield from _explained(error)


def _explained(error):
    """The innermost errors: "matches no alternative" alone says too little."""
    alternatives = [a for a in getattr(error.kind, "context", ()) if a and '"null"' not in a[0].message[-8:]]
    if not alternatives:
        yield f"/{'/'.join(map(str, error.instance_path))}: {error.message[-200:]}"
    for inner in min(alternatives, key=len, default=()):
        yield from _explained(inner)


def _follow(node, package=REST):
    if "$ref" not in node:
        return node
    _, _, section, name = node["$ref"].split("/")
    return description(package)["components"][section][name]


def _references(node):
    if isinstance(node, dict) and isinstance(node.get("$ref"), str):
        yield node["$ref"]
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _references(child)


def _validator(schema, package=REST):
    """Compiled with only the components that it uses, which is what keeps this cheap."""
    used, waiting = {}, list(_references(schema))
    while waiting:
        reference = waiting.pop()
        if (name := reference.rpartition("/")[2]) not in used:
            used[name] = _follow({"$ref": reference}, package)
            waiting.extend(_references(used[name]))
    draft = jsonschema_rs.Draft4Validator if package == REST else jsonschema_rs.Draft202012Validator
    document = {"allOf": [schema], "components": {"schemas": used}}
    return draft(document, validate_formats=True, formats=_FORMATS)


@cache
def _query_validators(method, route):
    parameters = map(_follow, operation(method, route).get("parameters", ()))
    return {p["name"]: _validator(p["schema"]) for p in parameters if p["in"] == "query"}


@cache
def _body_validator(method, route):
    return _validator(_follow(operation(method, route)["requestBody"])["content"][_JSON]["schema"])


@cache
def _reply_validator(method, route, status):
    return _validator(_follow(operation(method, route)["responses"][str(status)])["content"][_JSON]["schema"])


@cache
def _webhook_validator(name, action):
    hook = description(WEBHOOKS)["webhooks"]["-".join(filter(None, (name, action))).replace("_", "-")]
    return _validator(hook["post"]["requestBody"]["content"][_JSON]["schema"], WEBHOOKS)
