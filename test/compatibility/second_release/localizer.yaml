/**:
  ros__parameters:
    range_source: depth
    pose_source: tf
    world_frame: ''
    ground_height: 0.0
    target_height: 1.7
    rectified: false
    box_noise: 0.05
    target_acceleration: 1.0
    occlusion_timeout: 2.5
    depth_tolerance: 0.15
    sync_timeout: 0.5
    publish_tf: true
    target_frame_prefix: target_
