"""Settings to and from files, flags and docs."""
