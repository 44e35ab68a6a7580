"""GitHub's REST API, as far as a CI and release bot needs it."""

from bot.sim.rest import actions, apps, checks, commits, issues, pulls, repositories

ROUTES = [
    route
    for module in (issues, pulls, actions, checks, commits, repositories, apps)
    for route in module.routes.table
]
