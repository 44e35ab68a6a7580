"""`--stories-per-file`, which keeps the quick tests quick however many stories a feature gains."""

from collections import Counter

import pytest


def pytest_addoption(parser):
    parser.addoption(
        "--stories-per-file", type=int, metavar="N", help="Run only each file's first N stories."
    )


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    if (limit := config.getoption("--stories-per-file")) is None:
        return
    seen, kept, left_out = Counter(), [], []
    for item in items:
        is_story = "world" in item.fixturenames
        seen[item.path] += is_story
        (left_out if is_story and seen[item.path] > limit else kept).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept
