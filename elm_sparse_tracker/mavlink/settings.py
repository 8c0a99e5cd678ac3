"""The MAVLink node's parameters."""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import setting


@dataclass(frozen=True)
class MavlinkSettings:
    """A snapshot of the MAVLink node's parameters. Those that are not live are fixed at start."""

    # fmt: off
    connection: str = setting('', basic=True,
        doc='The MAVLink link, such as udpout:127.0.0.1:14550, tcp:127.0.0.1:5760 or '
        '/dev/ttyUSB0,921600. Required.')
    system_id: int = setting(1, 1, 255, basic=True, doc="The vehicle's MAVLink system id.")
    component_id: int = setting(100, 7, 255,
        doc="The camera's component id. Ground stations look for cameras at 100 to 105.")
    signing_key_file: str = setting('',
        doc='A file with the MAVLink 2 signing passphrase, or the key as 64 hexadecimal digits. '
        'With it, unsigned messages are ignored.')
    announce_recording: bool = setting(False,
        doc='Claim to record video, without which some QGroundControls hide the tracking button.')
    video_address: str = setting('', basic=True,
        doc='HOST:PORT of the ground station, for H.264 over RTP. Empty sends no video.')
    video_width: int = setting(1280, 16, 4096,
        doc='Wider images are scaled down to this many pixels, and keep their aspect ratio.')
    video_bit_rate: int = setting(2_000_000, 10_000, 100_000_000,
        doc='Limit of the video, in bits a second.')
    video_rate: float = setting(30.0, 1.0, 120.0, doc='Most video frames a second.')
    video_delay: float = setting(0.2, 0.0, 10.0, live=True, basic=True,
        doc="Seconds from an image's arrival here until a pick that was made on it arrives.")
    status_rate: float = setting(10.0, 0.1, 50.0, live=True,
        doc='Boxes sent a second, unless the ground station asks for another rate.')
    tracker_timeout: float = setting(0.5, 0.05, 3600.0, live=True,
        doc='Seconds without detections until the box is cleared, or without a command from the '
        'follower until the gimbal stops.')
    ground_station_id: int = setting(0, 0, 255,
        doc="The system id whose heartbeat keeps the follower alive; 0 takes any ground station's.")
    ground_station_timeout: float = setting(3.0, 0.1, 3600.0, live=True,
        doc="Seconds without that heartbeat until the follower's keep_alive is no longer fed.")
    gimbal: bool = setting(False, basic=True,
        doc="Send the rates of the follower's mode gimbal to the gimbal manager.")
    gimbal_manager_id: int = setting(1, 1, 255,
        doc='The component id of the gimbal manager, which is usually the autopilot.')
