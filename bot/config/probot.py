"""pytorchbot's `.github/pytorch-probot.yml`, which loads unchanged."""

from bot.config.reading import ConfigFile, Lenient, read_yaml


class ProbotConfig(Lenient):
    tracking_issue: int | None = None
    ciflow_push_tags: tuple[str, ...] = ()
    retryable_workflows: tuple[str, ...] = ()
    mergebot: bool = False


def parse_probot(text: str, source: str) -> ProbotConfig:
    return read_yaml(ProbotConfig, text, source, empty={})


PROBOT = ConfigFile(".github/pytorch-probot.yml", parse_probot)
