"""What is kept for the dashboard."""

from pydantic import Field

from bot.config.reading import Feature


class ArtifactsConfig(Feature):
    """Artifacts, and JUnit results for verdicts and pages. Listing them costs one request for each run."""

    passing_up_to: int = Field(default=5, ge=0)
    """Runs that passed are listed only on a commit with at most this many runs. Failed ones always are."""
    junit: tuple[str, ...] = ("*junit*", "*test*", "*result*")
    """The artifacts that may hold JUnit XML. `*` matches any text, and letter case does not count."""
    open_if_failed: int = Field(default=5, ge=0, le=100)
    """How many of those are opened for a failed run. Each costs one request."""
    open_if_passed: int = Field(default=2, ge=0, le=100)
    """How many are opened for any other run."""
