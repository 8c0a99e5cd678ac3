import queue
import socket
import struct
import threading
import time
from contextlib import closing

import numpy as np
import pytest

pytest.importorskip('av')

from elm_sparse_tracker.mavlink.settings import MavlinkSettings
from elm_sparse_tracker.mavlink.video import VideoStream


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(('127.0.0.1', 0))
        receiver.settimeout(30)
        yield receiver


def stream_to(receiver, warn=pytest.fail, **settings):
    address = f'127.0.0.1:{receiver.getsockname()[1]}'
    return closing(VideoStream(MavlinkSettings(video_address=address, **settings), warn))


def send(stream, receiver, image):
    """Offer an image until it is taken, and return its RTP packets, up to the marker bit."""
    taken = threading.Event()

    def decode():
        taken.set()
        return image

    stream.offer(decode)
    while not taken.wait(0.5):
        stream.offer(decode)
    packets = [receiver.recv(2000)]
    while not packets[-1][1] & 0x80:
        packets.append(receiver.recv(2000))
    return packets


def test_noise_stays_within_the_bit_rate_and_the_mtu(receiver):
    noise, packets = np.random.default_rng(0), []
    with stream_to(receiver, video_bit_rate=1_000_000, video_rate=120, video_width=161) as stream:
        assert stream.size_for(320, 240) == (160, 120)
        for _ in range(120):
            time.sleep(1 / 120)
            packets += send(stream, receiver, noise.integers(0, 255, (240, 320, 3), np.uint8))
    assert 0.5e6 < 8 * sum(map(len, packets)) < 1.3e6
    assert max(map(len, packets)) < 1400
    assert {it[1] & 0x7F for it in packets} == {96}  # the payload type that ground stations expect


def test_a_slow_encoder_takes_only_the_newest_frame(receiver):
    taken, go_on = queue.Queue(), threading.Event()

    def frame(number):
        def decode():
            taken.put(number)
            go_on.wait(30)
            return np.zeros((32, 32), np.uint8)

        return decode

    with stream_to(receiver, video_rate=120) as stream:
        stream.offer(frame(0))
        assert taken.get(timeout=30) == 0
        for number in range(1, 6):
            time.sleep(0.01)
            stream.offer(frame(number))
        go_on.set()
        assert taken.get(timeout=30) == 5


def test_a_bad_frame_and_a_new_size_do_not_end_the_stream(receiver):
    warnings, tried = [], threading.Event()

    def bad_frame():
        tried.set()
        raise ValueError('no image')

    with stream_to(receiver, warnings.append) as stream:
        assert send(stream, receiver, np.zeros((33, 47), np.uint8))
        time.sleep(0.04)
        stream.offer(bad_frame)
        assert tried.wait(30)
        assert send(stream, receiver, np.zeros((48, 64, 3), np.uint8))
        assert send(stream, receiver, np.zeros((48, 64, 3), np.uint8))
    assert warnings == ['cannot encode the video: no image']


def test_the_packets_count_on_across_a_new_size(receiver):
    with stream_to(receiver) as stream:
        images = [np.zeros((side, side), np.uint8) for side in (32, 48, 64, 32)]
        packets = [it for image in images for it in send(stream, receiver, image)]
    numbers, ticks, sources = np.transpose([struct.unpack('!HII', it[2:12]) for it in packets])
    assert set(np.diff(numbers)) == {1}
    assert 0 < (np.diff(ticks) % 2**32).max() < 60 * 90_000
    assert len(set(sources)) == 1


@pytest.mark.parametrize('address', ['5600', ':5600', '127.0.0.1', '127.0.0.1:0', '127.0.0.1:x'])
def test_a_bad_address_is_refused(address):
    with pytest.raises(ValueError, match='video_address must be HOST:PORT'):
        VideoStream(MavlinkSettings(video_address=address), print)
