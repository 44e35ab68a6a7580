"""One folder for each feature. Internal: names in here may change from one release to the next."""
