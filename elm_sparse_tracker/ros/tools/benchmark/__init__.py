"""`tracker_benchmark`: the node's start, delay and memory, measured from outside its process."""

import argparse
import os
import statistics
from collections.abc import Sequence

import numpy as np

from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.ros.common.dds import private_environment
from elm_sparse_tracker.ros.common.runner import NodeRunner, run
from elm_sparse_tracker.ros.tools.benchmark import delay, memory
from elm_sparse_tracker.ros.tools.benchmark.bench import Bench, Footage
from elm_sparse_tracker.runtime import limit_threads

VGA, FULL_HD = (640, 480), (1920, 1080)
CAMERA_RATE, OVERLOAD_RATE = 30, 300


def report_start(runner: NodeRunner, options: argparse.Namespace) -> None:
    """Print how long the node takes to answer its first image, and its memory by then."""
    footage, starts = Footage(VGA), []
    for _ in range(options.starts):
        with Bench.of_tracker(runner, footage, options.preset) as bench:
            starts.append((bench.start_seconds, bench.start_cpu_seconds, *memory.of(bench.pid)))
    wall, cpu, resident, private, _ = np.median(starts, axis=0)
    _print(
        f'From starting the node to its first answer at 640x480, the median of {options.starts}',
        ('preset', 'seconds', 'CPU seconds', 'resident MB', 'of which private'),
        [(options.preset, f'{wall:.2f}', f'{cpu:.2f}', f'{resident:.0f}', f'{private:.0f}')],
    )


def report_delay(runner: NodeRunner, options: argparse.Namespace) -> None:
    """Print the table of delays at an ordinary camera's rate."""
    rows = []
    for size in (VGA, FULL_HD):
        footage = Footage(size)
        with Bench.of_echo(runner, footage) as bench:
            bare = statistics.median(delay.stream(bench, CAMERA_RATE, options.seconds).delays)
        alone = delay.tracker_alone(footage, options.preset, CAMERA_RATE, options.seconds / 2)
        with Bench.of_tracker(runner, footage, options.preset) as bench:
            result = delay.stream(bench, CAMERA_RATE, options.seconds)
        median, tail = np.percentile(result.delays, (50, 99))
        figures = (f'{it:.1f}' for it in (median, tail, bare, alone, median - bare - alone))
        rows.append(('{}x{}'.format(*size), f'{result.answered:.1%}', *figures))
    _print(
        f'Delay from image to detection at {CAMERA_RATE} Hz with {options.preset}, in ms',
        ('frames', 'answered', 'median', '99th', 'bare subscriber', 'tracker alone', 'overhead'),
        rows,
    )


def report_overload(runner: NodeRunner, options: argparse.Namespace) -> None:
    """Print the table of delays behind a fast camera, also for a preset that cannot keep up."""
    footage, rows = Footage(VGA), []
    for preset in dict.fromkeys((options.preset, 'paper')):
        with Bench.of_tracker(runner, footage, preset) as bench:
            result = delay.stream(bench, OVERLOAD_RATE, options.seconds / 2, slowdown=10)
        halves = [np.median(half) for half in np.array_split(result.delays, 2)]
        figures = (f'{it:.1f}' for it in (*halves, np.percentile(result.delays, 99)))
        rows.append((preset, f'{result.rate:.0f}', f'{result.answered:.1%}', *figures))
    _print(
        f'Delay at 640x480 and {OVERLOAD_RATE} Hz, in ms',
        ('preset', 'sent (Hz)', 'answered', 'median, first half', 'median, second half', '99th'),
        rows,
    )


def report_memory(runner: NodeRunner, options: argparse.Namespace) -> None:
    """Print the table of resident memory."""
    with Bench.of_tracker(runner, Footage(VGA), options.preset) as bench:
        rows = [
            (f'{options.frames} frames', *memory.over_frames(bench, options.frames)),
            (f'{options.cycles} lifecycle cycles', *memory.over_cycles(bench, options.cycles)),
        ]
    _print(
        'Resident memory at 640x480 in MB, without and (with) the shared memory of DDS',
        ('after', *(f'{share:.0%}' for share in memory.CHECKPOINTS)),
        rows,
    )


REPORTS = {
    'start': report_start,
    'delay': report_delay,
    'overload': report_overload,
    'memory': report_memory,
}


def _print(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f'{title}\n\n{markdown(header, rows)}\n', flush=True)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'{text!r} is not a whole number from 1')
    return int(text)


def main() -> int:
    """Run the benchmark and return an exit status."""
    parser = argparse.ArgumentParser(
        description="Measure the tracker node's start, delay and memory on the demo's scene.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument('--only', choices=REPORTS, help='print just this table')
    parser.add_argument('--preset', default='default', choices=PRESETS, help='the tracker')
    parser.add_argument('--starts', type=_positive, default=3, help='for the start-up time')
    parser.add_argument('--seconds', type=_positive, default=10, help='of each stream at 30 Hz')
    parser.add_argument('--frames', type=_positive, default=20000, help='for the memory')
    parser.add_argument('--cycles', type=_positive, default=200, help='for the memory')
    options = parser.parse_args()
    os.environ.update(private_environment())
    limit_threads(1)

    def measure(runner: NodeRunner) -> None:
        for name in [options.only] if options.only else REPORTS:
            REPORTS[name](runner, options)

    return run(measure)
