"""Merging, rebasing, reverting, and keeping viable/strict."""
