"""Asking for experiments, starting and following them, and using their results."""
