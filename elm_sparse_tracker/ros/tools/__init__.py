"""Programs around the nodes: the player, the demo and the benchmark."""
