"""A repository's configuration: the files it keeps, and how they are read."""
