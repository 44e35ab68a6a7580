"""CI history, and the status comment that is made from it."""
