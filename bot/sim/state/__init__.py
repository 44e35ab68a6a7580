"""What GitHub knows and what changes it. Stories and the REST API call the same methods."""
