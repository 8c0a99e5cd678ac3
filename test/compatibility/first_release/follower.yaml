/**:
  ros__parameters:
    stamped: false
    rate: 20.0
    body_frame: base_link
    yaw_gain: 1.5
    climb_gain: 1.0
    forward_gain: 1.0
    max_yaw_rate: 0.8
    max_climb_speed: 0.3
    max_forward_speed: 0.5
    timeout: 0.5
    max_age: 1.0
