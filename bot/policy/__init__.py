"""Pure rules: permissions, labels, ciflow, merges and releases."""
