"""Pure decisions: who broke trunk, what changed around it, and whether to revert."""
