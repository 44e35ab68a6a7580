"""From a webhook, or the clock, to work."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import structlog
from pydantic_core import from_json, to_json

from bot.features.area import On
from bot.github.errors import NotFound, NotInstalled
from bot.github.events import trimmed
from bot.github.payloads import Json
from bot.model.errors import InputError
from bot.model.events import Delivery
from bot.model.work import Priority, Work
from bot.routes import conversation
from bot.routes.batch import Batch
from bot.routes.features import FEATURES
from bot.store.deliveries import Deliveries
from bot.store.repositories import Repositories
from bot.tasks.context import Context
from bot.tasks.task import by_name, task
from bot.tasks.tracking import follow_rename, hide_repository, sync_open_pulls

log = structlog.get_logger()

_AREAS = (*FEATURES, conversation.AREA)
SWEEPS = tuple(one for area in _AREAS for one in area.sweeps)
_TASKS = tuple(one for area in _AREAS for one in area.tasks)
_ROUTES = tuple(route for area in _AREAS for route in area.events)

EVENTS: dict[str, list[On[Any]]] = {
    name: [route for route in _ROUTES if route.kind.name == name] for name in {r.kind.name for r in _ROUTES}
}

# What people do goes before what CI does; a push may change the configuration that a command obeys.
_URGENT = {"issue_comment", "pull_request_review", "pull_request", "push"}
_ABOUT_ACCESS = {"installation", "installation_repositories", "ping", "public", "repository"}
_BATCH_SIZE = 500
_REPO_NAME = re.compile(r"[\w-][\w.-]{0,99}/(?!\.\.?$)[\w.-]{1,100}", re.ASCII)


@task()
def handle_delivery(ctx: Context, *, delivery_id: str) -> None:
    store = Deliveries(ctx.db)
    if delivery := store.get(delivery_id):
        with ctx.db.repeatable():
            for on, event in _route(ctx, delivery):
                on.handle(ctx, event)
            store.forget_bodies([delivery_id])


@task(lock="deliveries")
def handle_batch(ctx: Context) -> None:
    """CI's events come by the thousand, and a task for each would cost more than handling it.

    One that meets a fault, or that was in hand when the process died, becomes a task of its own.
    """
    store, batch = Deliveries(ctx.db), Batch(ctx)
    with ctx.db.repeatable():
        for delivery_id in store.taken(ctx.repo, _BATCH_SIZE):
            _single_out(ctx, delivery_id)
        taken = store.take(ctx.repo, _BATCH_SIZE)
        handled = batch.handle(taken, _route)
        left, is_full = [one.id for one in taken if one.id not in handled], len(taken) == _BATCH_SIZE
        with ctx.db.write():
            batch.release(more_follow=is_full)
            store.forget_bodies(handled)
            if batch.obstacle:
                store.put_back(left)
            else:
                for delivery_id in left:
                    _single_out(ctx, delivery_id)
                _enqueue_next_batch(ctx)
    if batch.obstacle:
        raise batch.obstacle


def _enqueue_next_batch(ctx: Context) -> None:
    """Due since its events came. Behind the work asked for since then, it would only ask for that again."""
    if since := Deliveries(ctx.db).waiting_since(ctx.repo):
        ctx.enqueue(handle_batch.work(ctx.repo), min(0, (since - ctx.now()).total_seconds()))


def _single_out(ctx: Context, delivery_id: str) -> None:
    with ctx.db.write():
        Deliveries(ctx.db).single_out(delivery_id)
        own_task = handle_delivery.work(ctx.repo, delivery_id=delivery_id)
        ctx.services.queue.add(replace(own_task, delivery=delivery_id))


def _route(ctx: Context, delivery: Delivery) -> list[tuple[On[Any], Any]]:
    payload = _decode(delivery.body)
    told, known = payload["repository"], ctx.repository
    facts = {"id": known.github_id, "private": known.private, "default_branch": known.default_branch}
    if any(told.get(key, value) != value for key, value in facts.items()):
        ctx.refresh_repository()
        if Repositories(ctx.db).formerly_named(ctx.repo, told.get("id")):
            _forward(ctx, delivery, told["id"])
            return []
    return [(on, on.kind.parse(payload)) for on in EVENTS.get(delivery.event, ())]


def _forward(ctx: Context, delivery: Delivery, github_id: int) -> None:
    """For one that was sent before its repository gave up the name."""
    home = Repositories(ctx.db).with_id(github_id)
    if home is None or not home.active:
        log.warning("delivery_ignored", reason="another repository now has its name")
        return
    store, name = Deliveries(ctx.db), home.repository.name
    copy = replace(delivery, id=f"{delivery.id} {name}")
    with ctx.db.write():
        if store.note([copy], ctx.now()):
            store.keep([(copy, None)], ctx.now())
            ctx.enqueue(handle_delivery.work(name, delivery_id=copy.id))


@task(lock="sweep", priority=Priority.SWEEP)
def sweep(ctx: Context) -> None:
    """Enqueues what webhooks would have, so that a lost one heals."""
    ctx.services.github.credentials.check_access(ctx.repo)
    try:
        ctx.refresh_repository()
    except NotFound as error:
        raise NotInstalled(error.status, "it is deleted, or hidden from the bot", ctx.repo) from None
    if not ctx.watched.active:
        return
    _enqueue_next_batch(ctx)  # The last one may have given up.
    sync_open_pulls(ctx)
    for one in SWEEPS:
        ctx.enqueue(one.work(ctx.repo))


TASKS = by_name([handle_delivery, handle_batch, follow_rename, hide_repository, sweep, *SWEEPS, *_TASKS])


def work_for(delivery: Delivery) -> list[Work]:
    """The work that a delivery calls for. Raises `InputError` if its body is not such an event."""
    return _work_for(delivery, _decode(delivery.body))


def admit(delivery: Delivery) -> tuple[Delivery, list[Work]]:
    """`work_for`, with the delivery as it is to be stored: writing CI's events whole would slow a burst."""
    payload = _decode(delivery.body)
    work = _work_for(delivery, payload)
    if any(map(batch_of, work)):
        with suppress(ValueError):  # Half a surrogate pair cannot be written again.
            delivery = Delivery(delivery.id, delivery.event, to_json(trimmed(payload)))
    return delivery, work


def _work_for(delivery: Delivery, payload: Json) -> list[Work]:
    try:
        if delivery.event in _ABOUT_ACCESS:
            work = [sweep.work(name) for name in _repositories_named(payload)]
            if payload.get("action") == "privatized":
                work.append(hide_repository.work(_name(payload["repository"])))
        elif delivery.event in EVENTS:
            EVENTS[delivery.event][0].kind.parse(payload)
            work = [_handling(delivery, _name(payload["repository"]))]
        else:
            work = []
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise InputError(f"the body is not a valid {delivery.event} event: {detail[:200]}") from None
    return [replace(one, delivery=delivery.id) for one in work]


def reads_body(work: Sequence[Work]) -> bool:
    return any(one.task in (handle_delivery.name, handle_batch.name) for one in work)


def batch_of(work: Work) -> str | None:
    return work.repo if work.task == handle_batch.name else None


def _handling(delivery: Delivery, repo: str) -> Work:
    if delivery.event in _URGENT:
        return replace(handle_delivery.work(repo, delivery_id=delivery.id), priority=Priority.COMMAND)
    return handle_batch.work(repo)


def _decode(body: bytes) -> Json:
    try:
        payload = _parse_json(body)
    except (ValueError, RecursionError):
        raise InputError("the body is not JSON") from None
    if not isinstance(payload, dict):
        raise InputError("the body is not a JSON object")
    return payload


def _parse_json(body: bytes) -> object:
    try:
        return from_json(body)
    except ValueError:  # This faster parser refuses half a surrogate pair, which text cut short may have.
        return json.loads(body)


def _repositories_named(payload: Json) -> list[str]:
    """Also those that were taken away: their sweep finds that out, and stops further ones."""
    lists = (payload.get(key) or [] for key in ("repositories", "repositories_added", "repositories_removed"))
    named = [*(one for listed in lists for one in listed), payload.get("repository")]
    return [_name(one) for one in named if one]


def _name(repository: Json) -> str:
    name = repository["full_name"]
    if not _REPO_NAME.fullmatch(name):
        raise ValueError("the repository's name is not OWNER/NAME")
    return str(name)
