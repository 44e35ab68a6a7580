"""From changed paths and labels to vendors, and from targets and suites to an Actions matrix."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from wcmatch import glob

from backend_checks.results import Shard
from backend_checks.spec import CHECKOUT, BadInput, Suite
from backend_checks.targets import runs_on, vendors

MATRIX_LIMIT = 256

VENDOR_PATHS: Mapping[str, tuple[str, ...]] = {
    "arm": ("backends/arm/**", "examples/arm/**"),
    "nxp": ("backends/nxp/**", "examples/nxp/**"),
    "cadence": ("backends/cadence/**", "examples/cadence/**"),
    # Cortex-M's quantizer and passes are built from Arm's.
    "cortex-m": ("backends/cortex_m/**", "backends/arm/_passes/**", "backends/arm/quantizer/**"),
    "xnnpack": ("backends/xnnpack/**", "examples/xnnpack/**"),
    "portable": ("kernels/portable/**",),
}
SHARED_PATHS = (
    "exir/**",
    "schema/**",
    "backends/transforms/**",
    "backends/*.py",
    "torch_pin.py",
    ".github/backend_cases.py",
    ".github/backend_known_failures.toml",
    ".github/workflows/backend-checks.yml",
)
IGNORED_PATHS = ("**/*.md", "**/*.rst", "**/*.png", "**/*.svg")

SHARDS: Mapping[Suite, int] = {"smoke": 1, "operators": 1, "generated": 1, "models": 3}
"""Jobs for each target. A model takes a minute or more, an operator seconds."""
TEST_SHARDS: Mapping[str, int] = {"change": 1, "all": 12}
"""Jobs for the checkout's own tests: those that bear on a change, or all of them."""


@dataclass(frozen=True)
class Routing:
    """Which changes concern which vendor. The defaults are ExecuTorch's layout."""

    paths: Mapping[str, Sequence[str]] = field(default_factory=lambda: VENDOR_PATHS)
    shared_paths: Sequence[str] = SHARED_PATHS
    ignored_paths: Sequence[str] = IGNORED_PATHS
    label_prefix: str = "backends/"
    """Followed by a vendor's name, or by `all`."""


def affected_vendors(paths: Iterable[str], labels: Iterable[str], routing: Routing) -> dict[str, str]:
    """Each vendor to check, with the path or label that asked for it."""
    changed = list(paths)
    ignored = set(_matching(changed, routing.ignored_paths))
    changed = [path for path in changed if path not in ignored]
    shared = _matching(changed, routing.shared_paths)
    labelled = {label.casefold(): label for label in labels}
    affected = {}
    for vendor in dict.fromkeys([*vendors(), *routing.paths]):
        asking = (f"{routing.label_prefix}{name}".casefold() for name in (vendor, "all"))
        reasons = [
            *_matching(changed, routing.paths.get(vendor, ())),
            *shared,
            *(labelled[label] for label in asking if label in labelled),
        ]
        if reasons:
            affected[vendor] = reasons[0]
    return affected


def matrix(
    targets: Sequence[str], suites: Sequence[Suite], shards: Mapping[Suite, int] = SHARDS
) -> list[Shard]:
    """One entry for each job. The most divided suite gets fewer shards until the jobs fit GitHub's limit."""
    # Every smoke case is an operator case too.
    counts = {suite: shards[suite] for suite in suites if suite != "smoke" or "operators" not in suites}
    if len(targets) * len(counts) > MATRIX_LIMIT:
        raise BadInput(f"{len(targets)} targets need more than GitHub's {MATRIX_LIMIT} jobs; choose fewer")
    while len(targets) * sum(counts.values()) > MATRIX_LIMIT:
        counts[max(counts, key=counts.__getitem__)] -= 1
    return [
        Shard(target=target, suite=suite, shard=index, shards=count)
        for target in targets
        for suite, count in counts.items()
        for index in range(1, count + 1)
        if runs_on(suite, target)
    ]


def test_jobs(extent: str) -> list[Shard]:
    count = TEST_SHARDS[extent]
    return [Shard(target=CHECKOUT, suite="tests", shard=n, shards=count) for n in range(1, count + 1)]


def _matching(paths: Sequence[str], patterns: Sequence[str]) -> list[str]:
    return glob.globfilter(paths, patterns, flags=glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX)
