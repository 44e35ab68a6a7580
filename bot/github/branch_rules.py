"""What rulesets and branch protection ask of a change to a branch."""

from collections.abc import Iterator
from dataclasses import dataclass

from bot.github.api import Api, segment
from bot.github.errors import GitHubError
from bot.github.payloads import Json
from bot.model.branch_rules import RequiredCheck, Ruleset

# A merge cannot break these.
_BESIDE_THE_POINT = {"creation", "deletion", "non_fast_forward", "branch_name_pattern", "copilot_code_review"}
_UNDERSTOOD = {"update", "pull_request", "required_status_checks", "required_linear_history"}
_FINER_REVIEW_RULES = (
    "require_code_owner_review",
    "require_last_push_approval",
    "required_review_thread_resolution",
    "required_reviewers",
)
_METHODS = ("merge", "squash", "rebase")
_REVIEW_DECISION = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewDecision } }
}"""


@dataclass(frozen=True)
class BranchRules:
    api: Api
    branch: str

    def rulesets(self) -> list[Ruleset]:
        """The active ones, the organisation's included. A plan without rulesets has none."""
        by_id: dict[int, list[Json]] = {}
        try:
            for rule in self.api.pages(f"rules/branches/{segment(self.branch, slashes=True)}"):
                by_id.setdefault(rule.get("ruleset_id", 0), []).append(rule)
        except GitHubError as error:
            if error.status not in (403, 404):
                raise
        return [_parse(ruleset_id, rules) for ruleset_id, rules in by_id.items()]

    def may_bypass(self, ruleset: Ruleset) -> bool | None:
        """None if GitHub does not tell."""
        told = (self.api.find(f"rulesets/{ruleset.id}") or {}).get("current_user_can_bypass")
        return None if told is None else told != "never"

    def classic(self) -> Ruleset | None:
        """Branch protection, as far as it shows without admin rights. See `lacks_reviews` for the rest."""
        shown = self.api.get(f"branches/{segment(self.branch, slashes=True)}").get("protection") or {}
        if not shown.get("enabled"):
            return None
        required = shown.get("required_status_checks") or {}
        apps = {one["context"]: one.get("app_id") for one in required.get("checks") or ()}
        checks = (_check(name, apps.get(name)) for name in required.get("contexts") or ())
        return Ruleset(id=0, checks=tuple(checks), up_to_date=bool(required.get("strict")))

    def lacks_reviews(self, number: int) -> bool:
        """By branch protection. GitHub's answer reportedly leaves rulesets out."""
        answer = self.api.query(_REVIEW_DECISION, number=number)
        return answer["pullRequest"]["reviewDecision"] not in (None, "APPROVED")


def _parse(ruleset_id: int, rules: list[Json]) -> Ruleset:
    settings = {rule["type"]: rule.get("parameters") or {} for rule in rules}
    reviews, checks = settings.get("pull_request", {}), settings.get("required_status_checks", {})
    methods = reviews.get("allowed_merge_methods") or _METHODS
    return Ruleset(
        id=ruleset_id,
        restricts_updates="update" in settings,
        merge_queue="merge_queue" in settings,
        approvals=reviews.get("required_approving_review_count", 0),
        checks=tuple(
            _check(one["context"], one.get("integration_id"))
            for one in checks.get("required_status_checks", ())
        ),
        up_to_date=checks.get("strict_required_status_checks_policy", False),
        methods=tuple(one for one in methods if one != "merge" or "required_linear_history" not in settings),
        others=tuple(_others(settings)),
    )


def _check(name: str, app_id: int | None) -> RequiredCheck:
    return RequiredCheck(name, None if app_id == -1 else app_id)  # -1 stands for any App.


def _others(settings: dict[str, Json]) -> Iterator[str]:
    yield from sorted(settings.keys() - _BESIDE_THE_POINT - _UNDERSTOOD)
    yield from (name for name in _FINER_REVIEW_RULES if settings.get("pull_request", {}).get(name))
