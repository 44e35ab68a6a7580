"""GitHub's API and webhooks, as the bot's own values. The only importer of PyGithub."""
