"""Runs backend cells as pytest tests."""
