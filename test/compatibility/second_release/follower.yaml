/**:
  ros__parameters:
    mode: size
    distance: 3.0
    stamped: false
    rate: 20.0
    body_frame: base_link
    yaw_gain: 1.5
    climb_gain: 1.0
    forward_gain: 1.0
    max_yaw_rate: 0.8
    max_climb_speed: 0.3
    max_forward_speed: 0.5
    max_acceleration: 2.0
    max_angular_acceleration: 4.0
    ramp_in_size_mode: false
    timeout: 0.5
    max_age: 1.0
    resume_timeout: 2.0
    min_distance: 1.0
    altitude: 0.0
    min_altitude: 2.0
    position_gain: 1.2
    pose_source: tf
    ground_height: 0.0
