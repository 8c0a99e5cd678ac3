"""Metrics, runs, peers and reports."""
