"""The webhook events that the App must subscribe to."""

from bot.routes.deliveries import EVENTS

# `repository` tells at once when one turns private. Installation events come unasked.
SUBSCRIBED_EVENTS = frozenset({*EVENTS, "repository"})
