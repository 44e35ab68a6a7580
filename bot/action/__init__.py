"""Handles one event with no server, as the GitHub Action does.

The database is empty each time, and `GITHUB_TOKEN` has 1,000 requests an hour. So the little that must be
remembered is kept on GitHub: a stamp on each commit's check, and a reaction on each command.
"""

WORKFLOW_FILE = "lamplighter.yml"
"""As `init` names it."""
