rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 233333333
  files:
  - duration:
      nanoseconds: 233333333
    message_count: 14
    path: result.db3
    starting_time:
      nanoseconds_since_epoch: 1000000000
  message_count: 14
  relative_file_paths:
  - result.db3
  ros_distro: rosbags
  starting_time:
    nanoseconds_since_epoch: 1000000000
  storage_identifier: sqlite3
  topics_with_message_count:
  - message_count: 6
    topic_metadata:
      name: /detection
      offered_qos_profiles: ''
      serialization_format: cdr
      type: vision_msgs/msg/Detection2D
      type_description_hash: 
        RIHS01_0d12b69df5c593b3455b7346fac8205437a7d4bcb09b9e0e0b2dde787ded38ea
  - message_count: 8
    topic_metadata:
      name: /detections
      offered_qos_profiles: ''
      serialization_format: cdr
      type: vision_msgs/msg/Detection2DArray
      type_description_hash: 
        RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968
  version: 8
