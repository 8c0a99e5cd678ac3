"""`elm-tracker to-bag`."""

import argparse
import dataclasses
import threading
from pathlib import Path

from elm_sparse_tracker import Estimate
from elm_sparse_tracker.cli import input_options
from elm_sparse_tracker.cli.options import add_overwrite
from elm_sparse_tracker.cli.terminal import conclude, on_stop_request, until_stopped
from elm_sparse_tracker.io.bag_writer import IMAGE_FORMATS, STORAGES, BagWriter
from elm_sparse_tracker.io.clips import Clip, open_clip
from elm_sparse_tracker.io.frame import NANOSECONDS, Frame
from elm_sparse_tracker.io.ground_truth import ABSENT
from elm_sparse_tracker.io.outputs import check_outputs
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.staging import OutputGroup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument('input', type=Path, help='a sequence, or any other recording')
    parser.add_argument('bag', type=Path, help='the folder to create')
    input_options.add_arguments(parser)
    parser.add_argument('--storage', choices=STORAGES, default=STORAGES[0])
    parser.add_argument('--images', choices=IMAGE_FORMATS, default='raw', help='jpeg loses detail')
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    """Turn a sequence into a bag of /image, /ground_truth and /initial_detection."""
    recording = input_options.configured(Recording(arguments.input), arguments)
    check_outputs([], [arguments.bag], recording.files(), arguments.overwrite)
    stop = threading.Event()
    outputs = OutputGroup(stop.is_set)
    with open_clip(recording) as clip, on_stop_request(stop.set), outputs:
        bag = outputs.add(BagWriter(arguments.bag, arguments.storage))
        for frame in until_stopped(clip, clip.length, stop):
            _write(bag, clip, frame, arguments.images)
    return conclude(clip.warnings + outputs.warnings, [], stop.is_set())


def _write(bag: BagWriter, clip: Clip, frame: Frame, image_format: str) -> None:
    stamped = frame
    if frame.stamp_ns == 0 or clip.first.stamp_ns == 0:  # ROS takes a stamp of zero for none
        time_ns = frame.time_ns + NANOSECONDS
        stamped = dataclasses.replace(frame, stamp_ns=time_ns, time_ns=time_ns)
    topic = '/image' if image_format == 'raw' else '/image/compressed'
    bag.write_image(topic, stamped, image_format)
    if frame is clip.first:
        bag.write_detection('/initial_detection', stamped, Estimate.from_box(clip.box))
    if clip.truth and (box := clip.truth.box_at(frame)):
        bag.write_detection('/ground_truth', stamped, Estimate.from_box(box))
    elif clip.truth and clip.truth.is_absent(frame):
        bag.write_detection('/ground_truth', stamped, Estimate.from_box(ABSENT, score=0.0))
