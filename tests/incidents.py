"""A trunk that can be broken, and what the bot makes of that."""

import json
import re

from tests import evidence
from tests.evidence import ROUND, failure


def set_up(world, mode="notify", extra="", experiments=True, **ci):
    config = f"{evidence.CONFIG * experiments}incidents:\n  mode: {mode}\n{extra}"
    evidence.set_up(world, config, **ci)
    world.repo.ci.fail("test", when_present="bug.py", log=failure("add"))
    for _ in range(2):
        evidence.land(world)


def land_pull(world, files, *, sampled=True, wait=ROUND, title="Fuse the adds", **details):
    """The merged pull request, once trunk's CI is over."""
    title += "" if sampled else " [unsampled]"
    with world.webhooks_lost():
        pull = world.repo.open_pull(by="ada", files=files, title=title, **details)
        for run in pull.runs:
            run.finish("skipped")
    pull.merge("squash")
    world.wait(wait)
    return world.thread(pull)


def incidents(world):
    world.settle()
    return [issue for issue in world.repo.issues.values() if "lamplighter-incident" in (issue.body or "")]


def state(issue):
    (hidden,) = re.findall(r"<!-- lamplighter-incident (\{.*?\}) -->", issue.body)
    return json.loads(hidden)


def wait_for_culprit(world, rounds=6):
    for _ in range(rounds * 6):
        if named := [issue for issue in incidents(world) if state(issue)["culprit"]]:
            return named[0]
        world.wait(ROUND / 6)
    raise AssertionError(f"nobody is named: {[issue.body for issue in incidents(world)]}")


def reverts(world):
    return [pull for pull in world.repo.pulls if pull.branch.startswith("lamplighter/revert-")]
