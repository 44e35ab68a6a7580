"""The made-up project: its files, people, labels and jobs."""

from bot.sim.state.github import GitHub
from bot.sim.state.repository import Repository

NAME = "firefly/glow"
RELEASE = "release/1.0"
STAFF = ("maintainer", "mira-holt", "noor-ashby", "zdenka-vale")

MACOS_TESTS = "unittest (macos)"
ARM_TESTS = "unittest (arm)"
BINARY_SIZE = "binary-size"
PHONE_MODELS = "phone-models"
WHEELS = tuple(f"wheel ({python})" for python in ("3.11", "3.12", "3.13"))
PULL_JOBS = ("lint", MACOS_TESTS, ARM_TESTS, BINARY_SIZE, PHONE_MODELS, *WHEELS)
IOS_DEMO = "ios-demo"
TRUNK_JOBS = (IOS_DEMO, "ethos-u")

MODEL_TESTS = "backends/arm/test/models.py"

_LABELS = (
    "bug",
    "ci: sev",
    "ciflow/periodic",
    "ciflow/trunk",
    "module: arm",
    "module: cadence",
    "module: nxp",
    "partner: arm",
    "release notes: arm",
    "release notes: cadence",
    "release notes: none",
    "release notes: nxp",
    "release tracker",
)

_PROBOT = """\
tracking_issue: 1
mergebot: true
ciflow_push_tags: [ciflow/periodic, ciflow/trunk]
"""
_MERGE_RULES = """\
- name: core
  patterns: ["*"]
  approved_by: [firefly/core]
  mandatory_checks_name: [pull]
"""
_LAMPLIGHTER = """\
status:
  links:
    - title: Docs preview
      url: "{html_url}/blob/{{sha}}/docs/index.md"
triage:
  needs_secrets: [pull / phone-models]
viable_strict:
  requires: [pull, trunk]
"""
_QUICK_BACKENDS = """\
backends:
  trunk_suites: [smoke]
"""
_BACKENDS_ONLY_ON_REQUEST = """\
backends:
  on_trunk: false
  ignored_paths: ["**"]
"""
_LABELER = "".join(
    f'"module: {vendor}":\n- changed-files:\n  - any-glob-to-any-file: backends/{vendor}/**\n'
    for vendor in ("arm", "cadence", "nxp")
)


def model_tests(runtimes: str, models: str, timeout: int = 600) -> str:
    """The contents of the file that trunk and the release branch both change."""
    return f"RUNTIMES = {runtimes.split()}\nMODELS = {models.split()}\n\n# In seconds.\nTIMEOUT = {timeout}\n"


def create(github: GitHub, backend_workflow: str, *, automatic_backends: bool) -> Repository:
    config = _LAMPLIGHTER.format(html_url=f"{github.url}/{NAME}")
    repo = github.create_repository(
        NAME,
        {
            ".github/labeler.yml": _LABELER,
            ".github/lamplighter.yml": config
            + (_QUICK_BACKENDS if automatic_backends else _BACKENDS_ONLY_ON_REQUEST),
            ".github/merge_rules.yaml": _MERGE_RULES,
            ".github/pytorch-probot.yml": _PROBOT,
            ".github/workflows/backend-checks.yml": backend_workflow,
            "docs/index.md": "# Glow\n\nRuns small models on smaller chips.\n",
            MODEL_TESTS: model_tests("tosa", "mv2"),
        },
        installed=False,
    )
    for login in STAFF[1:]:
        repo.grant(login, "write")
    github.team("firefly/core", STAFF)
    repo.create_labels(*_LABELS)
    with github.webhooks.muted():
        repo.open_issue("Subscribe to labels", "* module: arm @noor-ashby\n* module: nxp @zdenka-vale\n")
    github.install(repo)
    return repo
