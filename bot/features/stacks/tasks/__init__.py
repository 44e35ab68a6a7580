"""The work on stacks. `reading` finds a stack, and the others act on it."""
