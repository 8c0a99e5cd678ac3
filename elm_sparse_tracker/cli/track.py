"""`elm-tracker track`."""

import argparse
import itertools
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from elm_sparse_tracker.cli import input_options, tracker_options
from elm_sparse_tracker.cli.options import add_overwrite
from elm_sparse_tracker.cli.terminal import conclude, on_stop_request, until_stopped
from elm_sparse_tracker.evaluation.playback import Playback
from elm_sparse_tracker.io.bag_writer import BagWriter
from elm_sparse_tracker.io.bags.operator_log import OperatorLog
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.boxes import doubt_about, parse_box
from elm_sparse_tracker.io.clips import Clip, read_truth
from elm_sparse_tracker.io.csv_writer import CsvWriter, MotWriter
from elm_sparse_tracker.io.drawing import annotate_tracks
from elm_sparse_tracker.io.frame import Frame, Source
from elm_sparse_tracker.io.outputs import FileWriter, check_outputs
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.io.staging import OutputGroup
from elm_sparse_tracker.io.video import VideoWriter, codec_for
from elm_sparse_tracker.runtime import limit_threads
from elm_sparse_tracker.tracks.manager import TrackManager
from elm_sparse_tracker.tracks.track import Track


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument('input', type=Path, help='a video, a folder of images or a bag')
    input_options.add_arguments(parser)
    tracker_options.add_single(parser)
    tracker_options.add_targets(parser)
    group = parser.add_argument_group('output (without any, CSV on standard output)')
    group.add_argument('--csv', type=Path, metavar='FILE', help='a row for each target and frame')
    group.add_argument('--mot', type=Path, metavar='FILE', help="in MOTChallenge's format")
    group.add_argument('--video', type=Path, metavar='FILE', help='the frames with the boxes drawn')
    group.add_argument('--bag', type=Path, metavar='DIR', help='detection and detections')
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    """Follow a target, or all that a detector finds, through one recording."""
    choice = tracker_options.read(arguments)
    is_given = arguments.roi is not None
    arguments.roi = arguments.roi or parse_box('initial_roi', choice.node.initial_roi)
    recording = input_options.configured(Recording(arguments.input), arguments)
    if arguments.video:
        codec_for(arguments.video)
    files = [path for path in (arguments.csv, arguments.mot, arguments.video) if path]
    inputs = choice.inputs([recording])
    check_outputs(files, [arguments.bag] if arguments.bag else [], inputs, arguments.overwrite)
    limit_threads(1)
    is_topic = arguments.detections and not Path(arguments.detections).exists()
    if not recording.roi and not (is_topic and arguments.params):  # That is a replay of the node.
        choice = choice.for_every_target()
    settings = (choice if choice.detections else choice.searching_to_the_end()).node
    playback = Playback(choice.specs[0], choice.seeds[0], settings)
    stop = threading.Event()
    counts = _Statistics(playback.manager, choice.node.lost_timeout)
    group = OutputGroup(stop.is_set)
    with ExitStack() as stack:
        source = stack.enter_context(open_source(recording.path, recording.topic))
        if choice.detections:
            playback.add_detections(choice.detections, source)
        clip, frames = _play(playback, recording, source, choice, may_replay=not is_given)
        length = clip.length if clip else source.frame_count
        # A refused box must leave earlier outputs as they are.
        if (first := next(frames, None)) is None:
            raise ValueError('\n'.join([f'{source.path}: no target started', *playback.warnings]))
        if recording.roi and not clip and (doubt := doubt_about(recording.roi, first.image.shape)):
            source.warn(doubt)
        with on_stop_request(stop.set), group:
            write = _open_outputs(group, arguments, source.fps, choice.node.oriented_boxes)
            start = time.process_time()
            for frame in until_stopped(itertools.chain([first], frames), length, stop):
                write(frame, playback)
                counts.count(frame)
    outcome = f'{len(counts.ids)} targets' if choice.detections else f'{counts.lost} lost'
    print(
        f'{counts.frames} frames from frame {first.index}, {outcome}; '
        f'{time.process_time() - start:.4f} s of CPU time, {playback.seconds:.4f} s in the tracker',
        file=sys.stderr,
    )
    warnings = (clip or source).warnings + playback.warnings + counts.warnings + group.warnings
    return conclude(warnings, [], stop.is_set())


def _play(
    playback: Playback,
    recording: Recording,
    source: Source,
    choice: tracker_options.Choice,
    may_replay: bool,
) -> tuple[Clip | None, Iterator[Frame]]:
    """Replay what the operator sent, unless one first box is all that there is to follow."""
    is_replay = has_detector = choice.detections is not None
    truth = None if recording.roi or has_detector else read_truth(recording, source)
    log = None
    if may_replay and isinstance(source, BagSource):
        log = OperatorLog(source, recording.frame_range)
        sent = log.events(choice.node.click_size)
        kinds = ['mark'] * bool(recording.roi) + [it.kind for it in sent]
        has_commands = not {'select', 'remove', 'pick'}.isdisjoint(kinds)
        has_one_box = len(kinds) < 2 or kinds == ['mark', 'choice']
        if is_replay := has_detector or has_commands or not (has_one_box or truth):
            playback.add_commands(log, sent)
    if truth or not is_replay:
        clip = Clip(recording, source, truth, log)
        return clip, playback.play(clip, clip.mark or clip.box)
    frames = playback.play(source.frames(recording.frame_range), recording.roi)
    return None, itertools.dropwhile(lambda _: not (has_detector or playback.estimate), frames)


def _open_outputs(
    group: OutputGroup, arguments: argparse.Namespace, fps: float, is_oriented: bool
) -> Callable[[Frame, Playback], None]:
    """Open the outputs that the arguments ask for, and return what adds one frame to them."""
    with_ids = arguments.detections is not None or arguments.detector is not None
    mot = arguments.mot and MotWriter(group.add(FileWriter(arguments.mot, in_place=True)))
    video = arguments.video and group.add(VideoWriter(arguments.video, fps))
    bag = arguments.bag and group.add(BagWriter(arguments.bag))
    file = arguments.csv and group.add(FileWriter(arguments.csv, in_place=True))
    csv = CsvWriter(file or sys.stdout, with_ids) if file or not (mot or video or bag) else None

    def write(frame: Frame, playback: Playback) -> None:
        manager = playback.manager
        for track in manager.in_sight:
            if csv and with_ids:
                csv.write(frame, track.estimate, track.id)
            if mot:
                mot.write(frame, track.estimate, track.id)
        if csv and not with_ids and playback.estimate:  # A lone target has a row even if lost.
            csv.write(frame, playback.estimate)
        sys.stdout.flush()
        if video:
            label = f'frame {frame.index}'
            video.write(annotate_tracks(frame.image, manager.tracks, manager.selected, label))
        if bag:
            bag.write_tracks(frame, manager.in_sight, manager.selected, is_oriented)

    return write


class _Statistics:
    """Counts frames and targets, and notes where the selected one was or would be given up."""

    def __init__(self, manager: TrackManager, node_timeout: float) -> None:
        self._manager, self._node_timeout = manager, node_timeout
        self._target: Track | None = None
        self.frames = self.lost = 0
        self.ids: set[str] = set()
        self.warnings: list[str] = []

    def count(self, frame: Frame) -> None:
        earlier, self._target = self._target, self._manager.selected
        self.frames += 1
        self.lost += self._manager.state != 'tracking'
        self.ids.update(track.id for track in self._manager.tracks)
        timeout = f'near frame {frame.index}, after its lost_timeout of {self._node_timeout:g} s'
        if earlier is not None and earlier.has_expired and self._target is None:
            self.warnings.append(f'like the node, this run gave the target up {timeout}')
        elif self._target and 0 < self._node_timeout < self._target.lost_seconds:
            self.warnings = self.warnings or [
                f'the node would have given the target up {timeout}; this run went on searching '
                '(--lost-timeout makes it give up too)'
            ]
