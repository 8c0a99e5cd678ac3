"""The MAVLink camera and gimbal protocols, and the video stream."""
