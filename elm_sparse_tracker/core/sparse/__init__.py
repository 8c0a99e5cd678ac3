"""The constrained sparse representation: its templates, graphs and solvers."""
