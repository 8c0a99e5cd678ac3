"""Play a recording to the nodes."""
