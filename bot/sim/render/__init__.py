"""The state as the JSON of GitHub's replies and webhooks."""
