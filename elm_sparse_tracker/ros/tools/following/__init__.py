"""The localizer and the follower in a drawn world: the demo and the benchmark."""
