"""Targets over time: which box is whose, for the node and the command line alike."""
