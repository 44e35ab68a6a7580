"""`.github/lamplighter.yml`."""

from bot.config.backends import BackendsConfig
from bot.config.commands import CommandsConfig, LabelsConfig
from bot.config.dashboard import ArtifactsConfig
from bot.config.evidence import EvidenceConfig
from bot.config.flakes import FlakesConfig
from bot.config.incidents import IncidentsConfig
from bot.config.lifecycle import AutolabelConfig, CiflowConfig, RequirementsConfig, SubscriptionsConfig
from bot.config.merging import (
    LintConfig,
    MergeConfig,
    RebaseConfig,
    RevertConfig,
    StacksConfig,
    ViableStrictConfig,
)
from bot.config.reading import ConfigFile, Strict, read_yaml
from bot.config.releases import ReleaseConfig
from bot.config.triage import StatusConfig, TriageConfig


class Config(Strict):
    """Lamplighter's configuration for one repository. Every key is optional."""

    commands: CommandsConfig = CommandsConfig()
    labels: LabelsConfig = LabelsConfig()
    status: StatusConfig = StatusConfig()
    triage: TriageConfig = TriageConfig()
    evidence: EvidenceConfig = EvidenceConfig(enabled=False)
    incidents: IncidentsConfig = IncidentsConfig(enabled=False)
    flakes: FlakesConfig = FlakesConfig(enabled=False)
    artifacts: ArtifactsConfig = ArtifactsConfig()
    backends: BackendsConfig = BackendsConfig()
    release: ReleaseConfig = ReleaseConfig()
    ciflow: CiflowConfig = CiflowConfig()
    autolabel: AutolabelConfig = AutolabelConfig()
    subscriptions: SubscriptionsConfig = SubscriptionsConfig()
    requirements: RequirementsConfig = RequirementsConfig()
    merge: MergeConfig = MergeConfig()
    rebase: RebaseConfig = RebaseConfig()
    revert: RevertConfig = RevertConfig()
    stacks: StacksConfig = StacksConfig()
    viable_strict: ViableStrictConfig = ViableStrictConfig()
    lint: LintConfig = LintConfig()


def parse_config(text: str, source: str) -> Config:
    return read_yaml(Config, text, source, empty={})


CONFIG = ConfigFile(".github/lamplighter.yml", parse_config)
