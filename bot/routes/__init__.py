"""Explicit tables: which handlers an event has, and which commands and tasks exist."""
