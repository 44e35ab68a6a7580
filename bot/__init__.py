"""Lamplighter: a release and CI bot for GitHub repositories."""
