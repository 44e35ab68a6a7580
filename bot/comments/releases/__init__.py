"""What the bot says about picks and releases."""
