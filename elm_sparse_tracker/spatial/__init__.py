"""Pixels to metres. No ROS, files or printing."""
