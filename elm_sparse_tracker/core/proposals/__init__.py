"""Where to look: particles, or windows for the dense filter."""
