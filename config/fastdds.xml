<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's shared memory holds half a megabyte by default, less than one camera frame, so frames
  are dropped or resent. Name this file in FASTRTPS_DEFAULT_PROFILES_FILE (on Kilted,
  FASTDDS_DEFAULT_PROFILES_FILE) for both the camera's process and the tracker's.
  Each such process takes 64 MB of /dev/shm.

  Add no UDP transport here: it would use every interface even under ROS_LOCALHOST_ONLY. The
  built-in transports provide UDP, and ROS restricts those.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>67108864</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="camera_frames" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <useBuiltinTransports>true</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
