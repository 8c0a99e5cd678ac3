"""Drawn scenes with exact ground truth, for the demo, tests and benchmarks."""
