"""A drawn aerial scene with exact ground truth, for the demo, tests and benchmarks."""
