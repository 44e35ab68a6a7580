"""Pure rules for releases: versions, commit messages, trackers, audits and notes."""
