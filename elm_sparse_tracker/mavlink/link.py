"""A MAVLink 2 link over UDP, TCP or a serial port, with optional message signing."""

import contextlib
import hashlib
import os
import re
import select
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pymavlink import mavutil
from pymavlink.dialects.v20 import common as mavlink

from elm_sparse_tracker import libraries
from elm_sparse_tracker.mavlink.settings import MavlinkSettings

Message = Any
"""A pymavlink message."""

_NETWORK_ADDRESS = re.compile(r'(udp|udpin|udpout|udpbcast|tcp|tcpin):[^:]+:\d{1,5}')
_RECONNECT_PERIOD = 1.0  # seconds
_CLIENT_TIMEOUT = 10.0  # seconds until a UDP server stops sending to a silent client
_MAX_PAUSE = 0.1  # seconds within one packet on a byte stream
_READ_BYTES = 4096
_MAX_KEY_CHARACTERS = 1024
_SIGNING_EPOCH = 1420070400  # Signatures count tens of microseconds from 1 January 2015.


class Link:
    """Never waits once it is open, and reconnects by itself."""

    def __init__(self, settings: MavlinkSettings, warn: Callable[[str], None]) -> None:
        """Open `settings.connection`. Raises ValueError for a bad address or signing key."""
        self._address, self._warn = settings.connection, warn
        self._codec = _Codec(self, settings.system_id, settings.component_id)
        self._codec.robust_parsing = True
        if settings.signing_key_file:
            self._codec.signing.secret_key = read_signing_key(settings.signing_key_file)
            self._codec.signing.sign_outgoing = True
        self._port = open_port(self._address)
        self._last_read = 0.0
        self._closed = threading.Event()

    def send(self, message: Message) -> None:
        """Send a message, or drop it if the link is down or full."""
        self._advance_signing_clock()
        self._codec.send(message)

    def receive(self, seconds: float) -> Iterator[Message]:
        """Yield the messages that have arrived, for at most `seconds`; the rest wait."""
        self._advance_signing_clock()
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            message = self._codec.parse_char(b'')
            if message is None:
                if not self._read():
                    return
            elif not isinstance(message, mavlink.MAVLink_bad_data):
                yield message
            elif 'signature' in message.reason:
                self._warn('ignoring MAVLink messages without a valid signature')

    def write(self, packet: bytes) -> None:
        """Write one packet. pymavlink calls this."""
        port = self._port
        # Writing to a serial port with a full buffer would spin.
        if port is not None and select.select([], [port.fd], [], 0)[1]:
            port.write(packet)

    def close(self) -> None:
        """Close the port."""
        self._closed.set()
        if self._port is not None:
            self._port.close()

    def _read(self) -> bool:
        """Move waiting bytes to the parser, and tell whether there were any."""
        port = self._port
        if port is None or not select.select([port.fd], [], [], 0)[0]:
            return False
        try:
            data = port.recv(_READ_BYTES)
            if not data and isinstance(port, mavutil.mavtcp):
                raise ConnectionError('the other end has closed it')
        except OSError as error:
            self._warn(f'lost the link {self._address}, and will reconnect: {error}')
            self._port = None
            port.close()
            threading.Thread(target=self._reconnect, daemon=True).start()
            return False
        if not data:
            return False
        # Garbage can look like the start of a long packet, which would swallow the next good ones.
        now = time.monotonic()
        is_boundary = isinstance(port, mavutil.mavudp) or now - self._last_read > _MAX_PAUSE
        if is_boundary and data[0] == mavlink.PROTOCOL_MARKER_V2:
            self._codec.buf.clear()
        self._codec.buf = self._codec.buf[self._codec.buf_index :] + data
        self._codec.buf_index, self._last_read = 0, now
        return True

    def _reconnect(self) -> None:
        while self._port is None and not self._closed.wait(_RECONNECT_PERIOD):
            with contextlib.suppress(ValueError):
                self._port = open_port(self._address)

    def _advance_signing_clock(self) -> None:
        """pymavlink only counts packets, and a receiver refuses a signature a minute old."""
        signing = self._codec.signing
        signing.timestamp = max(signing.timestamp, int((time.time() - _SIGNING_EPOCH) * 1e5))


class _Codec(mavlink.MAVLink):
    def check_signature(self, packet: bytearray, system: int, component: int) -> bool:
        """pymavlink keeps the timestamp of a bad signature, which can lock the real sender out."""
        timestamps = dict(self.signing.stream_timestamps)
        is_valid = super().check_signature(packet, system, component)
        if not is_valid:
            self.signing.stream_timestamps = timestamps
        return is_valid


def open_port(address: str) -> Any:
    """Open a pymavlink address. Raises ValueError if it is malformed or cannot be opened.

    Other addresses that pymavlink knows are refused: it would replay a file, or run a program.
    """
    try:
        if _NETWORK_ADDRESS.fullmatch(address) and 0 < int(address.rpartition(':')[2]) < 2**16:
            port = mavutil.mavlink_connection(address, retries=1, udp_timeout=_CLIENT_TIMEOUT)
            if address.startswith('udpout:'):  # Unconnected, it takes any sender's commands.
                port.port.connect(port.destination_addr)
            return port
        if Path(address.partition(',')[0]).is_char_device():
            libraries.require('pyserial', '3.0', 'a serial connection')
            port = mavutil.mavserial(address)
            port.port.write_timeout = 0
            return port
    except (OSError, ValueError) as error:
        raise ValueError(f'cannot open the connection {address}: {error}') from error
    raise ValueError(
        'connection must be udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT, tcpin:HOST:PORT or '
        f'an existing serial port as DEVICE,BAUD, not {address!r}'
    )


def read_signing_key(name: str) -> bytes:
    """Return a file's key, given in hexadecimal or as a passphrase, or raise ValueError."""
    try:
        with Path(os.path.expanduser(name)).open(encoding='utf-8-sig') as file:
            text = file.read(_MAX_KEY_CHARACTERS).strip()
        if not 0 < len(text) < _MAX_KEY_CHARACTERS or not text.isprintable():
            raise ValueError(f'it must hold one line of under {_MAX_KEY_CHARACTERS} characters')
    except (OSError, ValueError) as error:
        raise ValueError(f'cannot read signing_key_file {name}: {error}') from error
    if re.fullmatch('[0-9a-fA-F]{64}', text):
        return bytes.fromhex(text)
    return hashlib.sha256(text.encode()).digest()
