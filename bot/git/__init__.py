"""Git without a checkout, so that none of a repository's hooks, filters or code ever runs here."""
