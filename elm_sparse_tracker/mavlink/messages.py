"""The messages that describe a camera which tracks, and neither records nor zooms."""

import math

from pymavlink.dialects.v20 import common as mavlink

from elm_sparse_tracker.mavlink.link import Message
from elm_sparse_tracker.mavlink.picture import Corners, Picture
from elm_sparse_tracker.mavlink.settings import MavlinkSettings

_NAME = b'elm_sparse_tracker'
STREAM_ID = 1


def heartbeat() -> Message:
    """Return the heartbeat of a camera."""
    return mavlink.MAVLink_heartbeat_message(
        mavlink.MAV_TYPE_CAMERA, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, mavlink.MAV_STATE_ACTIVE, 3
    )


def camera_messages(time_ms: int, picture: Picture, settings: MavlinkSettings) -> list[Message]:
    """Return the camera's information, settings, storage and capture status."""
    flags = mavlink.CAMERA_CAP_FLAGS_HAS_TRACKING_POINT
    flags |= mavlink.CAMERA_CAP_FLAGS_HAS_TRACKING_RECTANGLE
    flags |= mavlink.CAMERA_CAP_FLAGS_HAS_VIDEO_STREAM if settings.video_address else 0
    flags |= mavlink.CAMERA_CAP_FLAGS_CAPTURE_VIDEO if settings.announce_recording else 0
    information = mavlink.MAVLink_camera_information_message(
        time_ms,
        vendor_name=b'ROS 2'.ljust(32, b'\0'),
        model_name=_NAME.ljust(32, b'\0'),
        firmware_version=0,
        focal_length=math.nan,
        sensor_size_h=math.nan,
        sensor_size_v=math.nan,
        resolution_h=picture.width,
        resolution_v=picture.height,
        lens_id=0,
        flags=flags,
        cam_definition_version=0,
        cam_definition_uri=b'',
    )
    mode, no_storage = mavlink.CAMERA_MODE_VIDEO, mavlink.STORAGE_STATUS_NOT_SUPPORTED
    return [
        information,
        mavlink.MAVLink_camera_settings_message(time_ms, mode, math.nan, math.nan),
        mavlink.MAVLink_storage_information_message(time_ms, 1, 0, no_storage, 0, 0, 0, 0, 0),
        mavlink.MAVLink_camera_capture_status_message(time_ms, 0, 0, 0, 0, 0),
    ]


def stream_messages(
    size: tuple[int, int], port: int, running: bool, settings: MavlinkSettings
) -> list[Message]:
    """Return the video stream's information and status."""
    shared = {
        'stream_id': STREAM_ID,
        'flags': mavlink.VIDEO_STREAM_STATUS_FLAGS_RUNNING if running else 0,
        'framerate': settings.video_rate,
        'resolution_h': size[0],
        'resolution_v': size[1],
        'bitrate': settings.video_bit_rate,
        'rotation': 0,
        'hfov': 0,
    }
    kind, encoding = mavlink.VIDEO_STREAM_TYPE_RTPUDP, mavlink.VIDEO_STREAM_ENCODING_H264
    information = mavlink.MAVLink_video_stream_information_message(
        count=1, type=kind, name=_NAME, uri=str(port).encode(), encoding=encoding, **shared
    )
    return [information, mavlink.MAVLink_video_stream_status_message(**shared)]


def tracking_status(corners: Corners | None) -> Message:
    """Return the tracked rectangle. Without one it is IDLE, as QGroundControl draws any other."""
    status, mode, data = mavlink.CAMERA_TRACKING_STATUS_FLAGS_IDLE, 0, 0
    if corners:
        status = mavlink.CAMERA_TRACKING_STATUS_FLAGS_ACTIVE
        mode = mavlink.CAMERA_TRACKING_MODE_RECTANGLE
        data = mavlink.CAMERA_TRACKING_TARGET_DATA_IN_STATUS
    place = [math.nan] * 3 + list(corners or [math.nan] * 4)  # The first three describe a point.
    return mavlink.MAVLink_camera_tracking_image_status_message(status, mode, data, *place)
