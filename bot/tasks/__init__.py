"""Reconcilers: each reads what is, asks a pure function what should be, and writes the difference."""
