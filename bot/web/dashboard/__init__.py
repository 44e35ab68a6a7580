"""The dashboard: pages drawn on the server from the database alone, and the same data as JSON."""
