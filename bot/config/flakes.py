"""A flaky test's issue and quarantine."""

from pydantic import Field

from bot.config.reading import Feature


class FlakesConfig(Feature):
    """One issue for each test that keeps flaking, and its quarantine. It is off without this key."""

    enabled: bool = True
    """True once any key under `flakes` is given."""
    commits: int = Field(default=3, ge=2)
    """On how many commits a test must flake to get an issue."""
    days: int = Field(default=14, ge=1, le=60)
    """Within how many days."""
    quarantine: bool = False
    """Whether a test goes into quarantine as its issue opens. Otherwise it takes the `quarantine` command."""
    passes: int = Field(default=50, ge=1, le=500)
    """How many passes in a row on trunk close the issue and end the quarantine."""
    issues_per_day: int = Field(default=5, ge=0)
    """How many issues the bot may open or reopen unasked in any 24 hours."""
    label: str = Field(default="flaky test", pattern=r"^[^,\s][^,]{0,49}$")
    """The issues' label. GitHub creates it if need be."""
    mention_owners: bool = True
    """Whether the issue notifies the test's owners in `CODEOWNERS`, or only names them."""
    ignore: tuple[str, ...] = ()
    """Tests that get no issue unasked. `*` matches any text."""
