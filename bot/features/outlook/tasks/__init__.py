"""Looking at a pull request as `merge` would, and knowing when to look again."""
