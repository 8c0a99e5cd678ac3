"""What the nodes share."""

PACKAGE = 'elm_sparse_tracker'
