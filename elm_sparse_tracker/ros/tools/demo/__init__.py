"""Play a drawn scene to the nodes."""
