"""The arguments that choose recordings, a target in them and a range of their frames."""

from __future__ import annotations

import argparse
import dataclasses
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from elm_sparse_tracker.cli.options import count
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.boxes import parse_box
from elm_sparse_tracker.io.frame import FrameRange
from elm_sparse_tracker.io.recordings import Recording, find_recordings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `configured` reads."""
    # argparse would take the value in `--roi -5,10,40,40` for an option.
    parser._negative_number_matcher = re.compile(r'-\.?\d')
    group = parser.add_argument_group('input')
    group.add_argument(
        '--roi',
        type=_box,
        metavar='X,Y,W,H',
        help='the first box, in 0-based pixels (default: from the ground truth or the bag)',
    )
    group.add_argument('--topic', help="a bag's image topic, if it has several")
    group.add_argument(
        '--truth',
        metavar='FILE_OR_TOPIC',
        help='the ground truth (default: what is found beside or in the recording)',
    )
    group.add_argument(
        '--truth-origin',
        type=int,
        choices=(0, 1),
        help="the number of the first pixel in a ground-truth file (default: the format's own)",
    )
    for name, meaning in (('--start', 'begin at'), ('--end', 'stop before')):
        group.add_argument(
            name,
            type=_moment,
            metavar='WHEN',
            help=f'{meaning} this many seconds after the first frame, or a frame such as 120f',
        )


def configured(recording: Recording, arguments: argparse.Namespace) -> Recording:
    """Apply the options to a recording."""
    limits: dict[str, Any] = {}
    for end in ('start', 'end'):
        if (moment := getattr(arguments, end)) is not None:
            unit, value = moment
            limits[f'{end}_{unit}'] = value
    frame_range = FrameRange(**limits)
    if (
        frame_range.start_frame >= frame_range.end_frame
        or frame_range.start_seconds >= frame_range.end_seconds
    ):
        raise ValueError('--end must come after --start')
    return dataclasses.replace(
        recording,
        topic=arguments.topic,
        roi=arguments.roi,
        truth=arguments.truth,
        truth_origin=arguments.truth_origin,
        frame_range=frame_range,
    )


def recordings_at(paths: Iterable[Path]) -> list[Recording]:
    """Find the recordings at or below `paths`, each once."""
    unique: dict[Path, Recording] = {}
    for path in paths:
        for recording in find_recordings(path):
            unique.setdefault(recording.path.resolve(), recording)
    return list(unique.values())


def add_videos(parser: argparse.ArgumentParser, frames: int | None = 0) -> None:
    """Add a benchmark's videos and, unless `frames` is None, --frames with that default."""
    parser.add_argument(
        'paths', type=Path, nargs='+', metavar='PATH', help='a sequence, or a folder of them'
    )
    if frames is not None:
        meaning = f'use the first N frames of each video (default: {frames or "all"})'
        parser.add_argument('--frames', type=count, default=frames, metavar='N', help=meaning)


def videos(arguments: argparse.Namespace) -> list[Recording]:
    """Return the videos that `add_videos` asked for."""
    frame_range = FrameRange(end_frame=arguments.frames or math.inf)
    return [
        dataclasses.replace(video, frame_range=frame_range)
        for video in recordings_at(arguments.paths)
    ]


def _box(text: str) -> Box:
    try:
        box = parse_box('the box', text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if box is None:
        raise argparse.ArgumentTypeError(f'expected four numbers X,Y,W,H, not {text!r}')
    return box


def _moment(text: str) -> tuple[str, float]:
    if text.endswith('f') and text[:-1].isdecimal():
        return 'frame', int(text[:-1])
    try:
        seconds = float(text.removesuffix('s'))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise argparse.ArgumentTypeError(f'expected seconds (2.5) or a frame (75f), not {text!r}')
    return 'seconds', seconds
