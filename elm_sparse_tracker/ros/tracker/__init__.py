"""The tracker node, its inputs and its outputs."""
