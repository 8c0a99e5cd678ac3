"""What the stages see of a frame: patches, cell features and colours."""
