"""Cherry-picks, and the trackers that follow them."""
