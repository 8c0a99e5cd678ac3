"""`tracker_benchmark`: the node's start, delay and memory, measured from outside its process."""

import argparse
import math
import time
from collections.abc import Callable

import numpy as np

from elm_sparse_tracker import Tracker, TrackerConfig
from elm_sparse_tracker.benchmarks.node_bench import Footage, open_bench
from elm_sparse_tracker.benchmarks.resident import megabytes
from elm_sparse_tracker.benchmarks.ros_tables import print_tables
from elm_sparse_tracker.cli.options import count
from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.demo.scene import VGA
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.ros.common.images import to_frame
from elm_sparse_tracker.ros.common.runner import NodeRunner

FULL_HD = (1920, 1080)
CAMERA_RATE, OVERLOAD_RATE = 30, 300
CHECKPOINTS = (0.1, 0.25, 0.5, 0.75, 1.0)


def start_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return how long the node takes to answer its first image, and its memory by then."""
    footage, starts = Footage(VGA), []
    for _ in range(options.starts):
        with open_bench(runner, footage, options.preset) as bench:
            assert bench.start
            starts.append((*bench.start, _unshared(bench.pid), megabytes('RssAnon', bench.pid)))
    wall, cpu, resident, private = np.median(starts, axis=0)
    header = ('preset', 'seconds', 'CPU seconds', 'resident MB', 'of which private')
    row = (options.preset, f'{wall:.2f}', f'{cpu:.2f}', f'{resident:.0f}', f'{private:.0f}')
    title = f'From starting the node to its first answer at 640x480, the median of {options.starts}'
    return f'{title}\n\n{markdown(header, [row])}'


def delay_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the delays at an ordinary camera's rate."""
    rows = []
    for size in (VGA, FULL_HD):
        footage = Footage(size)
        with open_bench(runner, footage, None) as bench:
            bench.stream(CAMERA_RATE, options.seconds)
        bare, alone = np.median(bench.delays), _tracker_alone(footage, options)
        with open_bench(runner, footage, options.preset) as bench:
            _, answered = bench.stream(CAMERA_RATE, options.seconds)
        median, tail = np.percentile(bench.delays, (50, 99))
        figures = (f'{it:.1f}' for it in (median, tail, bare, alone, median - bare - alone))
        rows.append(('{}x{}'.format(*size), f'{answered:.1%}', *figures))
    header = (
        'frames',
        'answered',
        'median',
        '99th',
        'bare subscriber',
        'tracker alone',
        'overhead',
    )
    title = f'Delay from image to detection at {CAMERA_RATE} Hz with {options.preset}, in ms'
    return f'{title}\n\n{markdown(header, rows)}'


def overload_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the delays behind a fast camera, also for a preset that cannot keep up."""
    footage, rows = Footage(VGA), []
    for preset in dict.fromkeys((options.preset, 'paper')):
        with open_bench(runner, footage, preset) as bench:
            rate, answered = bench.stream(OVERLOAD_RATE, options.seconds / 2, slowdown=10)
        halves = [np.median(half) for half in np.array_split(bench.delays, 2)]
        figures = (f'{it:.1f}' for it in (*halves, np.percentile(bench.delays, 99)))
        rows.append((preset, f'{rate:.0f}', f'{answered:.1%}', *figures))
    header = (
        'preset',
        'sent (Hz)',
        'answered',
        'median, first half',
        'median, second half',
        '99th',
    )
    return f'Delay at 640x480 and {OVERLOAD_RATE} Hz, in ms\n\n{markdown(header, rows)}'


def memory_table(runner: NodeRunner, options: argparse.Namespace) -> str:
    """Return the resident memory over many frames and many lifecycle cycles."""
    with open_bench(runner, Footage(VGA), options.preset) as bench:
        rows = [
            (f'{options.frames} frames', *_memory(bench.pid, options.frames, bench.show)),
            (
                f'{options.cycles} lifecycle cycles',
                *_memory(bench.pid, options.cycles, bench.cycle),
            ),
        ]
    header = ('after', *(f'{share:.0%}' for share in CHECKPOINTS))
    title = 'Resident memory at 640x480 in MB, without and (with) the shared memory of DDS'
    return f'{title}\n\n{markdown(header, rows)}'


def _tracker_alone(footage: Footage, options: argparse.Namespace) -> float:
    """Return the median milliseconds of `Tracker.update`, at the camera's pace and so as cold."""
    tracker, durations = Tracker(TrackerConfig.preset(options.preset)), []
    tracker.init(to_frame(footage.loop[0]), footage.target.box)
    for index in range(CAMERA_RATE * options.seconds // 2):
        frame, began = to_frame(footage.loop[index % len(footage.loop)]), time.perf_counter()
        tracker.update(frame)
        durations.append(time.perf_counter() - began)
        time.sleep(max(0.0, 1 / CAMERA_RATE - durations[-1]))
    return 1e3 * float(np.median(durations))


def _memory(pid: int, steps: int, step: Callable[[int], None]) -> list[str]:
    readings, done = [], 0
    for share in CHECKPOINTS:
        while done < math.ceil(share * steps):
            step(done)
            done += 1
        readings.append(f'{_unshared(pid):.0f} ({megabytes("VmRSS", pid):.0f})')
    return readings


def _unshared(pid: int) -> float:
    return megabytes('VmRSS', pid) - megabytes('RssShmem', pid)


def main() -> int:
    """Run the benchmark and return an exit status."""
    parser = argparse.ArgumentParser(
        description="Measure the tracker node's start, delay and memory on the demo's scene.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument('--preset', default='default', choices=PRESETS, help='the tracker')
    parser.add_argument('--starts', type=count, default=3, help='for the start-up time')
    parser.add_argument('--seconds', type=count, default=10, help='of each stream at 30 Hz')
    parser.add_argument('--frames', type=count, default=20000, help='for the memory')
    parser.add_argument('--cycles', type=count, default=200, help='for the memory')
    tables = (start_table, delay_table, overload_table, memory_table)
    return print_tables(parser, tables)
