from contextlib import ExitStack

import pytest

from tests.processes import SECRET, Process, settings_for


@pytest.fixture
def repo(github):
    repo = github.create_repository("acme/widgets", {"README.md": "# Widgets\n"})
    repo.create_labels("bug", "docs")
    return repo


@pytest.fixture
def start(github, tmp_path):
    """Starts `serve` or `worker`. Flushed webhooks go to the latest `serve`."""
    with ExitStack() as running:

        def start(subcommand="serve", **changes):
            settings = settings_for(github, tmp_path / "data", **changes)
            process = running.enter_context(Process(tmp_path, settings, subcommand))
            if subcommand == "serve":
                github.webhooks.connect(process.deliver, SECRET, hold=True)
            return process

        yield start
