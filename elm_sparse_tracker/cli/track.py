"""`elm-tracker track`."""

from __future__ import annotations

import argparse
import itertools
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.cli import input_options, tracker_options
from elm_sparse_tracker.cli.console import conclude, on_stop_request, until_stopped
from elm_sparse_tracker.cli.options import add_overwrite
from elm_sparse_tracker.evaluation.runs import Step, follow
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.bags import require_rosbags
from elm_sparse_tracker.io.boxes import parse_box
from elm_sparse_tracker.io.clips import open_clip
from elm_sparse_tracker.io.csv_writer import CsvWriter
from elm_sparse_tracker.io.drawing import annotate
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame
from elm_sparse_tracker.io.outputs import check_outputs, make_way
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.video import VideoWriter, codec_for
from elm_sparse_tracker.runtime import limit_threads

Output = Callable[[Frame, Estimate], None]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument('input', type=Path, help='a video, a folder of images or a bag')
    input_options.add_arguments(parser)
    tracker_options.add_single(parser)
    group = parser.add_argument_group('output (without any, CSV on standard output)')
    group.add_argument('--csv', type=Path, metavar='FILE', help='one row a frame')
    group.add_argument('--video', type=Path, metavar='FILE', help='the frames with the box drawn')
    group.add_argument('--bag', type=Path, metavar='DIR', help='detection and detections')
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    """Follow a target through one recording."""
    choice = tracker_options.read(arguments)
    arguments.roi = arguments.roi or parse_box('initial_roi', choice.node.initial_roi)
    recording = input_options.configured(Recording(arguments.input), arguments)
    _check_outputs(arguments, recording)
    limit_threads(1)
    tracker = choice.contenders[0].create(choice.seeds[0])
    stop = threading.Event()
    tally = _Tally(choice.node.lost_timeout)
    with open_clip(recording, with_truth=recording.roi is None) as clip:
        steps = follow(tracker, clip, clip.box)
        first = next(steps)  # a refused box must leave earlier outputs as they are
        with on_stop_request(stop.set), ExitStack() as stack:
            outputs = _open_outputs(stack, arguments, clip.source.fps, choice.node.oriented_boxes)
            start = time.process_time()
            for step in until_stopped(itertools.chain([first], steps), clip.length, stop):
                for output in outputs:
                    output(step.frame, step.estimate)
                tally.count(step)
    print(
        f'{tally.frames} frames from frame {first.frame.index}, {tally.lost} lost; '
        f'{time.process_time() - start:.4f} s of CPU time, {tally.seconds:.4f} s in the tracker',
        file=sys.stderr,
    )
    return conclude(clip.warnings + tally.warnings, [], stop.is_set())


class _Tally:
    """Counts frames, and notes where the node would have stopped searching."""

    def __init__(self, lost_timeout: float) -> None:
        self.frames = self.lost = 0
        self.seconds = 0.0
        self.warnings: list[str] = []
        self._timeout = lost_timeout
        self._last_seen_ns = 0

    def count(self, step: Step) -> None:
        frame, estimate, seconds = step
        self.seconds += seconds if self.frames else 0
        self.frames += 1
        self.lost += estimate.lost
        if not estimate.lost:
            self._last_seen_ns = frame.time_ns
        elif 0 < self._timeout < (frame.time_ns - self._last_seen_ns) / NANOSECONDS:
            self.warnings = self.warnings or [
                f'the node would have given the target up near frame {frame.index}, after its '
                f'lost_timeout of {self._timeout:g} s; this run went on searching'
            ]


def _check_outputs(arguments: argparse.Namespace, recording: Recording) -> None:
    if arguments.video:
        codec_for(arguments.video)
    if arguments.bag:
        require_rosbags()
    check_outputs(
        files=[path for path in (arguments.csv, arguments.video) if path],
        bags=[arguments.bag] if arguments.bag else [],
        inputs=recording.files() + ([arguments.params] if arguments.params else []),
        overwrite=arguments.overwrite,
    )


def _open_outputs(
    stack: ExitStack, arguments: argparse.Namespace, fps: float, oriented: bool
) -> list[Output]:
    outputs: list[Output] = []
    if arguments.csv:
        make_way(arguments.csv)
        file = stack.enter_context(arguments.csv.open('w', encoding='utf-8'))
        outputs.append(CsvWriter(file).write)
    if arguments.video:
        video = stack.enter_context(VideoWriter(arguments.video, fps))
        outputs.append(partial(_write_annotated, video))
    if arguments.bag:
        make_way(arguments.bag)
        bag = stack.enter_context(BagWriter(arguments.bag))
        outputs.append(partial(bag.write_estimate, oriented=oriented))
    return outputs or [CsvWriter(sys.stdout).write]


def _write_annotated(video: VideoWriter, frame: Frame, estimate: Estimate) -> None:
    video.write(annotate(frame.image, estimate, f'frame {frame.index}'))
