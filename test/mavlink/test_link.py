import hashlib
import os
import random
import select
import socket
import time
from contextlib import ExitStack, closing

import pytest

pytest.importorskip('pymavlink')

from pymavlink.dialects.v20 import common as mavlink

from elm_sparse_tracker.mavlink.link import Link, read_signing_key
from elm_sparse_tracker.mavlink.settings import MavlinkSettings

KEY = hashlib.sha256(b'open sesame').digest()
HEARTBEAT = mavlink.MAVLink_heartbeat_message(6, 8, 0, 0, 4, 3)


def packet(number, key=None, seconds_ahead=0):
    """Return a ground station's command."""
    codec = mavlink.MAVLink(None, 255, 190)
    codec.signing.secret_key, codec.signing.sign_outgoing = key, key is not None
    codec.signing.timestamp = int((time.time() + seconds_ahead - 1420070400) * 1e5)
    return mavlink.MAVLink_command_long_message(1, 100, number, 0, *[0] * 7).pack(codec)


def commands_until(link, last):
    """Return the numbers of the commands that arrive, up to the one named."""
    numbers, deadline = [], time.monotonic() + 30
    while last not in numbers:
        assert time.monotonic() < deadline
        numbers += [it.command for it in link.receive(0.1) if it.id == 76]
    return numbers


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def open_link(stack, warnings):
    def open_link(connection, **settings):
        link = Link(MavlinkSettings(connection=connection, **settings), warnings.append)
        return stack.enter_context(closing(link))

    return open_link


@pytest.fixture
def udp(stack, open_link):
    """A function that returns a link, the socket at its other end, and its first packet."""

    def connect(**settings):
        peer = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        peer.bind(('127.0.0.1', 0))
        peer.settimeout(30)
        link = open_link(f'udpout:127.0.0.1:{peer.getsockname()[1]}', **settings)
        link.send(HEARTBEAT)
        first, address = peer.recvfrom(300)
        peer.connect(address)
        return link, peer, first

    return connect


def test_garbage_costs_no_command(udp):
    link, peer, first = udp()
    assert first[0] == 0xFD  # MAVLink 2
    noise = random.Random(0)
    for number in range(200):
        peer.send(noise.randbytes(noise.randrange(600)) + packet(999)[: noise.randrange(20)])
        peer.send(packet(number))
        assert commands_until(link, number) == [number]


def test_udpout_hears_only_the_address_that_was_named(udp):
    link, peer, _ = udp()
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.sendto(packet(1), peer.getpeername())
    peer.send(packet(2))
    assert commands_until(link, 2) == [2]


def test_a_packet_may_span_datagrams_and_a_datagram_may_hold_many(udp):
    link, peer, _ = udp()
    data = b''.join(map(packet, range(100)))
    peer.send(data[:1000])
    peer.send(data[1000:])
    assert commands_until(link, 99) == list(range(100))


def test_with_a_key_only_fresh_signed_messages_count(udp, tmp_path, warnings):
    (tmp_path / 'key').write_text('open sesame\n')
    link, peer, first = udp(signing_key_file=str(tmp_path / 'key'))
    receiver = mavlink.MAVLink(None)
    receiver.signing.secret_key = KEY
    receiver.signing.timestamp = int((time.time() - 1420070400) * 1e5)
    assert receiver.decode(bytearray(first)).get_signed()
    good = packet(4, KEY)
    stale, wrong_key = packet(2, KEY, -600), packet(3, bytes(32), 600)
    for data in (packet(1), stale, wrong_key, good, good, packet(5, KEY, 1)):
        peer.send(data)
    assert commands_until(link, 5) == [4, 5]
    assert 'signature' in warnings[0]


@pytest.mark.parametrize(
    'content', [b'open sesame', b'\xef\xbb\xbfopen sesame\r\n', KEY.hex().upper().encode() + b'\n']
)
def test_a_key_file_holds_a_passphrase_or_the_key(tmp_path, content):
    (tmp_path / 'key').write_bytes(content)
    assert read_signing_key(str(tmp_path / 'key')) == KEY


@pytest.mark.parametrize('content', [None, b'\n', b'a\nb', b'\xff\xfea\0', b'a' * 10**6])
def test_a_bad_key_file_is_refused(tmp_path, content):
    if content is not None:
        (tmp_path / 'key').write_bytes(content)
    with pytest.raises(ValueError, match='cannot read signing_key_file'):
        read_signing_key(str(tmp_path / 'key'))


def test_a_tcp_link_comes_back_after_its_server_has_closed_it(stack, open_link, warnings):
    server = stack.enter_context(socket.create_server(('127.0.0.1', 0)))
    link = open_link(f'tcp:127.0.0.1:{server.getsockname()[1]}')
    for number in (1, 2):
        while not select.select([server], [], [], 0.05)[0]:
            link.send(HEARTBEAT)
            list(link.receive(0.1))
        with server.accept()[0] as peer:
            peer.sendall(packet(number))
            assert commands_until(link, number) == [number]
    assert 'will reconnect' in warnings[0]


def test_a_tcp_server_takes_one_client_after_another(open_link):
    with socket.create_server(('127.0.0.1', 0)) as free:
        address = free.getsockname()
    link = open_link(f'tcpin:127.0.0.1:{address[1]}')
    for number in (1, 2):
        with socket.create_connection(address, timeout=30) as peer:
            peer.sendall(packet(number))
            assert commands_until(link, number) == [number]
            link.send(HEARTBEAT)
            assert peer.recv(300)[0] == 0xFD
        for _ in range(3):  # Only writing shows pymavlink that the client has gone.
            link.send(HEARTBEAT)
            time.sleep(0.01)


def test_a_serial_port_works_and_never_blocks_when_full(stack, open_link):
    pytest.importorskip('serial')
    radio, port = os.openpty()
    stack.callback(os.close, radio)
    stack.callback(os.close, port)
    link = open_link(f'{os.ttyname(port)},57600')
    for _ in range(5000):
        link.send(HEARTBEAT)
    assert mavlink.MAVLink(None).parse_char(os.read(radio, 300)).get_type() == 'HEARTBEAT'
    os.write(radio, packet(7))
    assert commands_until(link, 7) == [7]


@pytest.mark.parametrize(
    'address', ['', '14550', '127.0.0.1:14550', 'udpin::14550', 'udpout:127.0.0.1:70000', __file__]
)
def test_an_address_that_names_no_link_is_refused(open_link, address):
    with pytest.raises(ValueError, match='connection must be'):
        open_link(address)
