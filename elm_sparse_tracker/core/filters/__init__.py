"""Classifiers of target against background, which discard most candidates."""
