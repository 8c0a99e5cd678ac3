"""The stream on a simulated link, which is a queue with a bandwidth and a delay."""

from collections import deque

import cv2
import numpy as np
import pytest

from elm_sparse_tracker.console.backend import Picture
from elm_sparse_tracker.console.stream import Stream
from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import Scene


def simulate(bits_per_second, delay, seconds=5.0, jitter=0.0, noise=0):
    """Return the age on arrival, the width and the size of each frame of the last two seconds."""
    image = next(flight.frames(Scene(), 1)).image
    grain = np.random.default_rng(0).integers(0, noise + 1, (120, 160, 3), np.uint8)
    image = cv2.add(image, cv2.resize(grain, (640, 480)))
    stream, picture = Stream(), Picture('1', [], lambda: image)
    stream.round_trips.append(2 * delay)
    random = np.random.default_rng(0)
    acknowledgements, free, frames = deque(), 0.0, []
    for now in np.arange(0, seconds, 0.01):
        while acknowledgements and acknowledgements[0] <= now:
            stream.acknowledged(acknowledgements.popleft())
        if stream.is_ready(now):
            data = stream.encode(picture)
            stream.sent(len(data), now, now)
            free = max(free, now) + 8 * len(data) / bits_per_second
            acknowledgements.append(free + 2 * delay + random.uniform(0, jitter))
            jpeg = np.frombuffer(data.partition(b'\n')[2], np.uint8)
            if now >= seconds - 2:
                frames.append((free + delay - now, cv2.imdecode(jpeg, 1).shape[1], len(data)))
    return np.array(frames).T


@pytest.mark.parametrize(('jitter', 'noise'), [(0.0, 0), (0.08, 0), (0.0, 200)])
def test_one_megabit_carries_fresh_frames_at_full_size(jitter, noise):
    ages, widths, _ = simulate(1e6, 0.15, jitter=jitter, noise=noise)
    assert len(ages) >= 2 * 8
    assert ages.max() < 0.35
    assert set(widths) == {640}


@pytest.mark.parametrize('bits_per_second', [1e5, 3e5])
def test_a_slower_link_gets_fewer_and_smaller_frames_and_no_queue(bits_per_second):
    ages, widths, sizes = simulate(bits_per_second, 0.15, seconds=8)
    assert widths.max() < 640
    assert (ages - 0.15 - 8 * sizes / bits_per_second).max() < 0.05


def test_a_fast_link_gets_more_and_better_frames():
    slow, fast = simulate(1e6, 0.15)[2], simulate(1e8, 0.001)[2]
    assert len(fast) > 2 * len(slow)
    assert fast.min() > 3 * slow.max()
