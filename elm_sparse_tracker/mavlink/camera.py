"""The MAVLink camera protocol: answer a ground station's commands, and stream the box back."""

import math
import struct
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from pymavlink.dialects.v20 import common as mavlink

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.detector.pace import Pace
from elm_sparse_tracker.mavlink import messages
from elm_sparse_tracker.mavlink.link import Message
from elm_sparse_tracker.mavlink.picture import Point, Timeline
from elm_sparse_tracker.mavlink.settings import MavlinkSettings

if TYPE_CHECKING:  # PyAV is optional.
    from elm_sparse_tracker.mavlink.video import VideoStream

_ACCEPTED, _DENIED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_DENIED
_TRY_LATER = mavlink.MAV_RESULT_TEMPORARILY_REJECTED
_STATUS = mavlink.MAVLINK_MSG_ID_CAMERA_TRACKING_IMAGE_STATUS
_OLDER_REQUESTS = {521: 259, 522: 260, 525: 261, 527: 262, 2504: 269, 2505: 270}
"""The deprecated commands, such as REQUEST_CAMERA_INFORMATION, and the message ids they ask for."""
_FIRST_NON_VEHICLE_COMMAND = 500  # Below it are navigation, flight modes, arming and the like.
_SLOW_RATE = 1.0  # heartbeats a second, and reports that there is no box
_RETRANSMISSION_SECONDS = 3.5  # QGroundControl waits up to 3 s for an answer.
_MAX_PICKS, _MAX_REPLIES = 5, 50  # in one second; the rest of a flood is told to try later
_REMEMBERED_PICKS = 16


class Camera:
    """A camera component. Each `now` is in seconds on the steady clock."""

    def __init__(
        self,
        send: Callable[[Message], None],
        choose: Callable[[Box | Point | None, int], None],
        video: 'VideoStream | None',
        settings: MavlinkSettings,
        warn: Callable[[str], None],
    ) -> None:
        """`choose` gets each pick with the stamp of its frame, and None for a stop."""
        self._send, self._choose, self._video, self._warn = send, choose, video, warn
        self.settings = settings
        self.timeline = Timeline()
        self._pick_times = deque([-math.inf] * _MAX_PICKS, maxlen=_MAX_PICKS)
        self._reply_times = deque([-math.inf] * _MAX_REPLIES, maxlen=_MAX_REPLIES)
        self._recent_picks: deque[bytes] = deque(maxlen=_REMEMBERED_PICKS)
        self._repeats_until = self._tracker_heard = self._ground_station_heard = -math.inf
        self._heartbeat_pace, self._status_pace = Pace(), Pace()
        self._asked_rate = 0.0
        self.streams_status = True
        """QGroundControl turns this off at each stop, so set it again for each new target."""
        self._box: Box | None = None
        self._box_stamp_ns, self._shows_box = 0, False

    def report_box(self, box: Box | None, stamp_ns: int, now: float) -> None:
        """Take the tracker's answer to a frame: the selected target's box, if it is in sight."""
        self._box, self._box_stamp_ns, self._tracker_heard = box, stamp_ns, now

    def has_box(self, now: float) -> bool:
        """Tell whether the target is in sight, and the tracker has said so recently."""
        return self._box is not None and now - self._tracker_heard < self.settings.tracker_timeout

    def hears_ground_station(self, now: float) -> bool:
        """Tell whether a ground station's heartbeat has come within its timeout."""
        return now - self._ground_station_heard < self.settings.ground_station_timeout

    def receive(self, message: Message, now: float) -> None:
        """Take any message from the link, and answer it if it is a command for this camera."""
        if message.get_type() == 'HEARTBEAT' and message.type == mavlink.MAV_TYPE_GCS:
            if self.settings.ground_station_id in (0, message.get_srcSystem()):
                self._ground_station_heard = now
        elif message.get_type() in ('COMMAND_LONG', 'COMMAND_INT') and self._is_for_us(message):
            try:
                result, reply = self._execute(message, now)
            except ValueError as error:
                self._warn(f'refused the MAVLink command {message.command}: {error}')
                result, reply = _DENIED, None
            sender = (message.get_srcSystem(), message.get_srcComponent())
            self._send(mavlink.MAVLink_command_ack_message(message.command, result, 0, 0, *sender))
            if reply is not None:
                self._send(reply)

    def update(self, now: float) -> None:
        """Send the heartbeat and the box when they are due."""
        if self.timeline.newest is None:  # QGroundControl asks for the resolution only once.
            return
        if self._heartbeat_pace.is_due(now, _SLOW_RATE):
            self._send(messages.heartbeat())
        has_box = self.has_box(now)
        rate = self._asked_rate or (self.settings.status_rate if has_box else _SLOW_RATE)
        is_due = self.streams_status and self._status_pace.is_due(now, rate)
        # QGroundControl never times a box out, so its end is sent even when the stream is off.
        if is_due or (self._shows_box and not has_box):
            self._send(self._status(now))

    def close(self) -> None:
        """Clear the ground station's box."""
        for _ in range(3 if self._shows_box else 0):  # The link may lose a packet.
            self._send(messages.tracking_status(None))

    def _is_for_us(self, command: Message) -> bool:
        if command.target_system not in (0, self.settings.system_id):
            return False
        if command.target_component == 0:
            # Our refusal of a broadcast order to arm, say, would be taken for the autopilot's.
            return command.command >= _FIRST_NON_VEHICLE_COMMAND
        return command.target_component == self.settings.component_id

    def _execute(self, command: Message, now: float) -> tuple[int, Message | None]:
        """Return the result and the message that was asked for. Raises ValueError to deny."""
        match command.command:
            case mavlink.MAV_CMD_CAMERA_TRACK_POINT | mavlink.MAV_CMD_CAMERA_TRACK_RECTANGLE:
                return self._pick(command, now), None
            case mavlink.MAV_CMD_CAMERA_STOP_TRACKING:
                self._choose(None, 0)
                self._box, self._repeats_until = None, -math.inf
                return _ACCEPTED, None
            case mavlink.MAV_CMD_REQUEST_MESSAGE:
                return self._request(command.param1, now)
            case number if number in _OLDER_REQUESTS:
                return self._request(_OLDER_REQUESTS[number], now)
            case mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
                if command.param1 != _STATUS or not -1 <= command.param2 < math.inf:
                    return _DENIED, None
                self.streams_status = command.param2 >= 0
                self._asked_rate = 1e6 / command.param2 if command.param2 > 0 else 0.0
                return _ACCEPTED, None
            case mavlink.MAV_CMD_VIDEO_START_STREAMING | mavlink.MAV_CMD_VIDEO_STOP_STREAMING:
                if self._video is None or command.param1 not in (0, messages.STREAM_ID):
                    return _DENIED, None
                self._video.running = command.command == mavlink.MAV_CMD_VIDEO_START_STREAMING
                return _ACCEPTED, None
        return mavlink.MAV_RESULT_UNSUPPORTED, None

    def _request(self, message_id: float, now: float) -> tuple[int, Message | None]:
        picture = self.timeline.newest
        if picture is None or now - self._reply_times[0] < 1.0:
            return _TRY_LATER, None
        self._reply_times.append(now)
        if message_id == _STATUS:
            return _ACCEPTED, self._status(now)
        offered = messages.camera_messages(int(now * 1000) % 2**32, picture, self.settings)
        if video := self._video:
            size = video.size_for(picture.width, picture.height)
            offered += messages.stream_messages(size, video.port, video.running, self.settings)
        reply = next((message for message in offered if message.id == message_id), None)
        return _DENIED if reply is None else _ACCEPTED, reply

    def _pick(self, command: Message, now: float) -> int:
        values = (command.param1, command.param2, command.param3, command.param4)
        sender = (command.get_srcSystem(), command.get_srcComponent())
        key = struct.pack('BBH4f', *sender, command.command, *values)
        # A retransmission would pick whatever has moved into that place since. Not every sender
        # counts its attempts in `confirmation`, so a prompt copy of the last pick is one too.
        if getattr(command, 'confirmation', 0) and key in self._recent_picks:
            return _ACCEPTED
        if now > self._repeats_until or key != self._recent_picks[-1]:
            is_silent = now - self._tracker_heard >= self.settings.tracker_timeout
            if is_silent or self.timeline.newest is None:
                self._warn('refused a pick: the tracker is not answering images')
                return _TRY_LATER
            if now - self._pick_times[0] < 1.0:
                return _TRY_LATER
            picture = self.timeline.at(now - self.settings.video_delay)
            if picture.stamp_ns and self.timeline.is_resized_since(picture.stamp_ns):
                self._warn('refused a pick: the resolution has changed since its frame')
                return _TRY_LATER
            if command.command == mavlink.MAV_CMD_CAMERA_TRACK_POINT:
                self._choose(picture.to_point(*values[:3]), picture.stamp_ns)
            else:
                self._choose(picture.to_box(*values), picture.stamp_ns)
            self._pick_times.append(now)
            self._recent_picks.append(key)
        self._repeats_until = now + _RETRANSMISSION_SECONDS
        return _ACCEPTED

    def _status(self, now: float) -> Message:
        box = self._box if self.has_box(now) else None
        self._shows_box = box is not None
        picture = self.timeline.of(self._box_stamp_ns)  # The resolution may have changed since.
        return messages.tracking_status(picture.to_corners(box) if box else None)
