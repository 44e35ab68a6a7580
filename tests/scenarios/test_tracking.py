import json
from dataclasses import replace

from bot.model.events import Delivery
from bot.routes.deliveries import work_for
from bot.store.repositories import Repositories
from bot.web.intake import record
from tests.world import REPO


def test_a_pull_request_that_github_deleted_does_not_stop_the_sweep(world):
    world.repo.create_labels("bug")
    pull, known = world.open_pull(), world.context().known_pulls
    known.save(replace(known.get(pull.number), number=999))
    with world.webhooks_lost():
        pull.comment("@pytorchbot label bug")
    world.sweep()
    assert (pull.labels, known.get(999).is_open) == (["bug"], False)


def test_a_name_that_github_only_redirects_is_no_longer_swept(world):
    world.open_pull()
    store, old_name = Repositories(world.services.db), "Acme/Widgets"
    store.watch(replace(store.get(REPO).repository, name=old_name), world.github.now())
    world.sweep()
    assert store.active_names() == [REPO]


def test_a_repository_turns_private_even_while_github_is_down(world):
    world.open_pull()
    world.github.limits.exhaust(3600)
    body = json.dumps({"action": "privatized", "repository": {"full_name": REPO}}).encode()
    delivery = Delivery("privatized", "repository", body)
    record(world.services, [(delivery, work_for(delivery))])
    world.settle()
    assert Repositories(world.services.db).get(REPO).repository.private


def test_an_outage_does_not_use_up_the_tries_for_other_faults(world):
    world.repo.create_labels("ciflow/trunk")
    world.configure("ciflow: {push_tags: [ciflow/trunk]}")
    world.github.faults.fail("POST", "/git/refs$", 502, times=2)
    world.github.faults.fail("POST", "/git/refs$", 422)
    world.open_pull(by="maintainer", labels=["ciflow/trunk"])
    world.wait(60)
    assert len(world.repo.tags) == 1
