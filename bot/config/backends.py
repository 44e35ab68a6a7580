"""Backend checks on pull requests and trunk."""

from typing import Annotated

from pydantic import Field

from backend_checks import plan
from backend_checks.compare import Budgets
from backend_checks.results import Name
from backend_checks.spec import CaseSuite
from bot.config.reading import Feature, Strict


class BudgetsConfig(Strict):
    """How far each figure may grow since the merge base, in percent."""

    pte_bytes: float = Field(default=Budgets.pte_bytes, ge=0)
    """The size of the `.pte` file."""
    cycles: float = Field(default=Budgets.cycles, ge=0)
    """Vela's estimate of cycles."""
    sram_bytes: float = Field(default=Budgets.sram_bytes, ge=0)
    """Vela's estimate of SRAM."""
    flash_bytes: float = Field(default=Budgets.flash_bytes, ge=0)
    """Vela's estimate of flash."""
    error: float = Field(default=Budgets.error, ge=0)
    """The numerical error, in percent of the case's tolerance."""


class BackendsConfig(Feature):
    """Backend checks. They run only in a repository that has the workflow."""

    workflow: str = Field(default="backend-checks.yml", pattern=r"^\w[\w.-]*\.ya?ml$")
    """The workflow's file in `.github/workflows`."""
    dispatch_branch: str | None = None
    """The branch whose workflow runs, and whose Actions cache a fork's code can reach. By default, trunk."""
    suites: tuple[CaseSuite, ...] = Field(default=("smoke",), min_length=1)
    """What runs, unless the command names a suite."""
    tests: bool = True
    """Run the checkout's own tests too: those that bear on a pull request, and all in a full run."""
    full_runs_per_day: int = Field(default=0, ge=0)
    """How many trunk commits in 24 hours get every suite and test, in 60 jobs. With 0, each gets `suites`."""
    trunk_suites: Annotated[tuple[CaseSuite, ...], Field(min_length=1)] | None = None
    """What runs on trunk. By default, every suite in a full run, and `suites` otherwise."""
    paths: dict[Name, tuple[str, ...]] = Field(default_factory=dict)
    """For each vendor, the globs that concern it. A vendor not named here keeps ExecuTorch's layout."""
    shared_paths: tuple[str, ...] = plan.SHARED_PATHS
    """Globs that concern every vendor."""
    ignored_paths: tuple[str, ...] = plan.IGNORED_PATHS
    """Globs that concern none."""
    wheel_paths: tuple[str, ...] = ("exir/", "kernels/", "runtime/", "schema/")
    """The comment says that a change here was not run, unless the run took the directory from the commit."""
    label_prefix: str = Field(default=plan.Routing.label_prefix, min_length=1)
    """A label of this and a vendor's name, or `all`, starts the checks too."""
    on_trunk: bool = True
    """Check each push to the default branch, and any merge base that lacks a pull request's baseline."""
    budgets: BudgetsConfig = BudgetsConfig()
    regressions_block: bool = False
    """Whether a figure over budget, or an operator that fell off the accelerator, blocks."""

    def routing(self) -> plan.Routing:
        paths = {**plan.VENDOR_PATHS, **self.paths}
        return plan.Routing(paths, self.shared_paths, self.ignored_paths, self.label_prefix)

    def limits(self) -> Budgets:
        return Budgets(**self.budgets.model_dump())
