"""Metrics, runs, peers, reports and benchmarks."""
