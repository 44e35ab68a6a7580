"""The HTTP side: the webhook, health, metrics and the dashboard."""
