"""A target to a command. No ROS, files or printing."""
