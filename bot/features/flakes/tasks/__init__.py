"""Notices flakes, reruns those on trunk, and keeps their issues."""
