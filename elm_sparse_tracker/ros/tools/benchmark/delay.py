"""Measure the time from publishing an image to receiving its detection."""

import statistics
import time
from dataclasses import dataclass

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.ros.common.images import to_frame
from elm_sparse_tracker.ros.tools.benchmark.bench import Bench, Footage


@dataclass(frozen=True)
class Stream:
    """What became of a stream of frames."""

    rate: float
    """Frames a second that were really sent."""
    answered: float
    """The share of them that got a detection."""
    delays: list[float]


def stream(bench: Bench, rate: float, seconds: float, slowdown: int = 1) -> Stream:
    """Send frames at a steady rate, each `slowdown` times, without waiting for answers."""
    count, began = round(rate * seconds), time.monotonic()
    bench.delays = []
    for index in range(count):
        bench.send(index // slowdown)
        bench.runner.poll()
        bench.runner.wait(seconds=began + (index + 1) / rate - time.monotonic())
    elapsed = time.monotonic() - began
    bench.runner.wait(bench.caught_up, 2.0)
    if len(bench.delays) < 2:
        raise ValueError('the target was not followed, so there is no delay to report')
    return Stream(count / elapsed, len(bench.delays) / count, bench.delays)


def tracker_alone(footage: Footage, preset: str, rate: float, seconds: float) -> float:
    """Return the median milliseconds of `Tracker.update`, at the same pace and so as cold."""
    tracker = Tracker(TrackerConfig.preset(preset))
    tracker.init(to_frame(footage[0]), footage.target.box)
    durations = []
    for index in range(round(rate * seconds)):
        frame, began = to_frame(footage[index]), time.perf_counter()
        tracker.update(frame)
        durations.append(time.perf_counter() - began)
        time.sleep(max(0.0, 1 / rate - durations[-1]))
    return 1e3 * statistics.median(durations)
