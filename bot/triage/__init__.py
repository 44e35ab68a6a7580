"""Pure: from a log to its causes, and from causes and history to verdicts."""
