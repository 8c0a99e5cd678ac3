"""Programs around the nodes: the player, the demos and their testbed."""
