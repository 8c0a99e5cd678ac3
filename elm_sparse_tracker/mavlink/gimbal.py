"""The MAVLink gimbal protocol, version 2: take control, send rates, stop and release."""

import math
from collections.abc import Callable

from pymavlink.dialects.v20 import common as mavlink

from elm_sparse_tracker.mavlink.link import Message
from elm_sparse_tracker.mavlink.settings import MavlinkSettings

Rates = tuple[float, float]
"""Tilt down and pan to the left, in rad/s: the follower's angular.y and angular.z."""

_CONFIGURE = mavlink.MAV_CMD_DO_GIMBAL_MANAGER_CONFIGURE
_UNCHANGED, _RELEASE = -1, -3  # A release has no effect unless we are in control.
_LEVEL = mavlink.GIMBAL_MANAGER_FLAGS_ROLL_LOCK | mavlink.GIMBAL_MANAGER_FLAGS_PITCH_LOCK
_ATTEMPTS = 3  # of all that must arrive, since the link may lose packets
_ACK_TIMEOUT = 0.5  # seconds


class Gimbal:
    """Holds control of the gimbal manager only while there are rates to send."""

    def __init__(
        self,
        send: Callable[[Message], None],
        settings: MavlinkSettings,
        warn: Callable[[str], None],
    ) -> None:
        self._send, self._warn = send, warn
        self._own = (settings.system_id, settings.component_id)
        self._manager = (settings.system_id, settings.gimbal_manager_id)
        self._steering = self._granted = False
        self._had_control = self._overruled = False
        """Whether we were given the gimbal since the last pick, and whether the pilot took it."""
        self._owner: tuple[int, int] | None = None
        self._unanswered: tuple[int, int] | None = None
        self._zeros_left, self._attempt, self._next_attempt = 0, 0, 0.0

    def note_pick(self) -> None:
        """Allow taking the gimbal again, even from the pilot."""
        self._had_control, self._overruled = self._steering and self._granted, False

    def update(self, rates: Rates | None, now: float) -> None:
        """Send the rates; None stops the gimbal and releases it. Call it at a steady rate."""
        if rates is None or self._overruled:
            if self._steering:
                self._stop()
            self._repeat_request(now)
            return
        if not self._steering:
            self._ask_for(self._own)
        self._steering, self._zeros_left = True, _ATTEMPTS
        self._repeat_request(now)
        self._send_rates(up=-rates[0], right=-rates[1])

    def receive(self, message: Message) -> None:
        """Take any message from the link, for the manager's answers and status."""
        if (message.get_srcSystem(), message.get_srcComponent()) != self._manager:
            return
        if message.get_type() == 'COMMAND_ACK' and message.command == _CONFIGURE:
            if (message.target_system, message.target_component) in (self._own, (0, 0)):
                self._granted = message.result == mavlink.MAV_RESULT_ACCEPTED
                self._had_control |= self._granted and self._steering
                self._unanswered = None
                if not self._granted:
                    self._warn(f'the gimbal manager refused us, with MAV_RESULT {message.result}')
        elif message.get_type() == 'GIMBAL_MANAGER_STATUS':
            owner = (message.primary_control_sysid, message.primary_control_compid)
            was_taken, self._owner = self._had_control or self._owner not in (None, owner), owner
            if was_taken and owner not in (self._own, (0, 0)) and not self._overruled:
                self._overruled = True
                self._warn('another component has taken the gimbal; pick a target to take it back')

    def close(self) -> None:
        """Stop and release at once."""
        while self._steering:
            self._stop()
        while self._unanswered is not None and self._attempt < _ATTEMPTS:
            self._repeat_request(self._next_attempt)

    def _stop(self) -> None:
        """Older firmware turns at the last rate for ever, and PX4 ignores us after the release."""
        self._send_rates(0.0, 0.0)
        self._zeros_left -= 1
        if not self._zeros_left:
            self._steering = False
            self._ask_for((_RELEASE, _RELEASE))

    def _ask_for(self, owner: tuple[int, int]) -> None:
        self._unanswered, self._granted = owner, False
        self._attempt, self._next_attempt = 0, -math.inf

    def _repeat_request(self, now: float) -> None:
        if self._unanswered is None or now < self._next_attempt:
            return
        if self._attempt == _ATTEMPTS:
            self._unanswered = None
            self._warn('the gimbal manager does not answer; check system_id and gimbal_manager_id')
            return
        values = (self._attempt, *self._unanswered, _UNCHANGED, _UNCHANGED, 0, 0, 0)
        self._send(mavlink.MAVLink_command_long_message(*self._manager, _CONFIGURE, *values))
        self._attempt, self._next_attempt = self._attempt + 1, now + _ACK_TIMEOUT

    def _send_rates(self, up: float, right: float) -> None:
        no_attitude, all_gimbals = [math.nan] * 4, 0
        fields = (*self._manager, _LEVEL, all_gimbals, no_attitude, 0.0, up, right)
        self._send(mavlink.MAVLink_gimbal_manager_set_attitude_message(*fields))
