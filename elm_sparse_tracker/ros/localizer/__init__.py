"""The localizer node: boxes in, positions in metres out."""
