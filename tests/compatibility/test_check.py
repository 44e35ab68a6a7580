"""The compatibility check, on copies of the released tree that are edited as a developer might."""

import re
import shutil

import pytest

from scripts.compatibility.__main__ import breaks
from scripts.compatibility.released import released_tree

pytestmark = pytest.mark.xdist_group("compatibility check")

# Each line that must be printed, with its edit: a file, a pattern, and what replaces it.
# None where the edit above causes this line too.
BREAKS = {
    "backend_checks.numerics.largest_error: public object was removed": (
        "backend_checks/numerics.py",
        "def largest_error",
        "def renamed",
    ),
    "bot.store.copying.snapshot_sqlite(extra): parameter was added as required": (
        "bot/store/copying.py",
        r"target: Path\)",
        "target: Path, extra: int)",
    ),
    "bot.store.catalog.Catalog.pulls(offset): its default was 0, and is 1": (
        "bot/store/catalog.py",
        "offset: int = 0",
        "offset: int = 1",
    ),
    "bot.store.catalog.ListedPull.counts: public object was removed": (
        "bot/store/catalog.py",
        "    counts: str . None",
        "",
    ),
    "backend_checks.vendors.xnnpack: public object was removed": (
        "backend_checks/vendors/xnnpack.py",
        None,
        None,
    ),
    "command line > doctor: was removed": ("bot/cli/__init__.py", '"doctor",', ""),
    "command line > pick > --onto: was removed": ("bot/cli/pick.py", '"--onto"', '"--to", "onto"'),
    "command line > pick > --to: is new, and required": None,
    "comment > unlabel: was removed": ("bot/routes/features.py", r"\(label, unlabel\)", "(label,)"),
    "comment > cherry-pick > --into: was removed": ("bot/commands/cherry_pick.py", '"--into",', ""),
    "comment > revert > -c: no longer takes the values ['weird']": (
        "bot/commands/revert.py",
        r"choices=(tuple\(\w+\))",
        r"choices=[c for c in \1 if c != 'weird']",
    ),
    "comment > revert > --classification: no longer takes the values ['weird']": None,
    "route > GET /readyz: was removed": ("bot/web/health.py", '"/readyz"', '"/ready"'),
    "route > HEAD /readyz: was removed": None,
    "bot.store.catalog.ListedPull.__init__(counts): parameter was removed": None,
    "bot.web.dashboard.pages.home.PullsPage.paging: public object was removed": (
        "bot/web/dashboard/pages/home.py",
        r"(list.PullRow.\n)    paging: Paging",
        r"\1",
    ),
    "route > GET /api/pr/{}/{} > answer > paging: was removed": None,
    "simulator route > GET /rate_limit: was removed": ("bot/sim/rest/apps.py", "/rate_limit", "/limits"),
    "configuration > lint: was removed": ("bot/config/schema.py", "    lint: ", "    linting: "),
    "bot.config.schema.Config.lint: public object was removed": None,
    "setting > workers: its maximum was 64, and is 8": ("bot/settings.py", "le=64", "le=8"),
    "setting > retention_days: its default was 90, and is 30": (
        "bot/settings.py",
        "default=90",
        "default=30",
    ),
    "task > rehearse_pick: was removed": ("bot/routes/releases.py", r"\(pick, rehearse_pick,", "(pick,"),
    "task > report > thread: no longer takes the types ['integer']": (
        "bot/tasks/runner.py",
        "thread: int",
        "thread: str",
    ),
    "task > pick > number: no longer takes the types ['integer']": (
        "bot/tasks/releases/refresh.py",
        r"(def pick\(.*number): int",
        r"\1: str",
    ),
    "workflow > action.yml > shadow: was removed": ("action.yml", "  shadow:", "  quiet:"),
}

ADDITIONS = [
    ("bot/store/copying.py", r"def holds_rows(.*\n.*\n)", r"def has_rows\1holds_rows = has_rows\n"),
    ("bot/store/copying.py", r"target: Path\)", "target: Path, extra: int = 0)"),
    (
        "bot/store/copying.py",
        r"(?s)def all_tables.*?sorted_tables",
        "from bot.store.migrate import all_tables",
    ),
    ("bot/store/migrate.py", r"\Z", "def all_tables(): ..."),
    ("bot/cli/pick.py", '"--onto"', '"--onto", "--to"'),
    ("bot/commands/cherry_pick.py", '"--into",', '"--into", "--to",'),
    ("bot/config/schema.py", "    lint: ", "    extra: LintConfig = LintConfig()\n    lint: "),
    ("bot/settings.py", "le=64", "le=128"),
    ("bot/tasks/runner.py", r"body: str\)", "body: str | None, loud: bool = False)"),
    ("bot/web/dashboard/site.py", '"/shadow": shadow,', '"/shadow": shadow, "/withheld": shadow,'),
]


def edited(folder, edits):
    shutil.copytree(released_tree(), folder / "tree")
    for path, pattern, replacement in filter(None, edits):
        file = folder / "tree" / path
        if pattern is None:
            file.unlink()
            continue
        text, found = re.subn(pattern, replacement, file.read_text(), count=1)
        assert found, (path, pattern)
        file.write_text(text)
    return folder / "tree"


def test_each_kind_of_break_is_named(tmp_path):
    assert set(breaks(edited(tmp_path, BREAKS.values()))) == set(BREAKS)


def test_additions_and_moves_that_keep_the_old_name_are_no_breaks(tmp_path):
    assert breaks(edited(tmp_path, ADDITIONS)) == []
