"""Checks that everything the released commit offered still works. Additions are free."""
