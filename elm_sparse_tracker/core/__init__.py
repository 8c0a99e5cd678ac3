"""The tracker itself: arrays in, estimate out. No ROS, no files and no printing."""
