rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 233333333
  files:
  - duration:
      nanoseconds: 233333333
    message_count: 17
    path: scene.db3
    starting_time:
      nanoseconds_since_epoch: 1000000000
  message_count: 17
  relative_file_paths:
  - scene.db3
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1000000000
  storage_identifier: sqlite3
  topics_with_message_count:
  - message_count: 8
    topic_metadata:
      name: /image/compressed
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
      type_description_hash: 
        RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
  - message_count: 1
    topic_metadata:
      name: /initial_detection
      offered_qos_profiles: ''
      serialization_format: cdr
      type: vision_msgs/msg/Detection2D
      type_description_hash: 
        RIHS01_0d12b69df5c593b3455b7346fac8205437a7d4bcb09b9e0e0b2dde787ded38ea
  - message_count: 8
    topic_metadata:
      name: /ground_truth
      offered_qos_profiles: ''
      serialization_format: cdr
      type: vision_msgs/msg/Detection2D
      type_description_hash: 
        RIHS01_0d12b69df5c593b3455b7346fac8205437a7d4bcb09b9e0e0b2dde787ded38ea
  version: 8
