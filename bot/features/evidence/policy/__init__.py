"""Pure decisions: which experiments would settle a failure, and the cheapest way to get each result."""
