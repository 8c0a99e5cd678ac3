"""Whether the target is there, and whether to learn from it."""
