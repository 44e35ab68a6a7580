"""What the bot says. Pure; `text` is the one place that escapes."""
