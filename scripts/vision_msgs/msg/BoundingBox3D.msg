geometry_msgs/Pose center
geometry_msgs/Vector3 size
