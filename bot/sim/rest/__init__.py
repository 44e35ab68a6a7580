"""GitHub's REST API, as far as a CI and release bot needs it."""

from bot.sim.rest import (
    actions,
    apps,
    checks,
    commits,
    graphql,
    issues,
    policies,
    pulls,
    releases,
    repositories,
)
from bot.sim.rest.routing import Route

ROUTES: list[Route] = [
    route
    for module in (issues, pulls, actions, policies, checks, commits, releases, repositories, apps, graphql)
    for route in module.routes.table
]
