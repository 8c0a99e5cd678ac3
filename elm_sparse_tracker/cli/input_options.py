"""The arguments that choose recordings, a target in them and a range of their frames."""

import argparse
import math
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from elm_sparse_tracker.cli.options import checked, count
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.boxes import parse_box
from elm_sparse_tracker.io.frame import FrameRange
from elm_sparse_tracker.io.paths import real_path
from elm_sparse_tracker.io.recordings import Recording, find_recordings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `configured` reads."""
    # argparse would take the value in `--roi -5,10,40,40` for an option.
    parser._negative_number_matcher = re.compile(r'-\.?\d')
    add = parser.add_argument_group('input').add_argument
    text = 'the first box, in 0-based pixels (default: from the ground truth or the bag)'
    add('--roi', type=checked(_box), metavar='X,Y,W,H', help=text)
    add('--topic', help="a bag's image topic, if it has several")
    text = 'the ground truth (default: what is found beside or in the recording)'
    add('--truth', metavar='FILE_OR_TOPIC', help=text)
    text = "the number of the first pixel in a ground-truth file (default: the format's own)"
    add('--truth-origin', type=int, choices=(0, 1), help=text)
    for name, verb in (('--start', 'begin at'), ('--end', 'stop before')):
        text = f'{verb} this many seconds after the first frame, or a frame such as 120f'
        add(name, type=checked(_moment), metavar='WHEN', help=text)


def configured(recording: Recording, arguments: argparse.Namespace) -> Recording:
    """Apply the options to a recording, or raise ValueError."""
    ends = {'start': arguments.start, 'end': arguments.end}
    part = FrameRange(**{f'{end}_{when[0]}': when[1] for end, when in ends.items() if when})
    if part.start_frame >= part.end_frame or part.start_seconds >= part.end_seconds:
        raise ValueError('--end must come after --start')
    given = {name: getattr(arguments, name) for name in ('topic', 'roi', 'truth', 'truth_origin')}
    return replace(recording, frame_range=part, **given)


def recordings(arguments: argparse.Namespace) -> list[Recording]:
    """Find the recordings at or below the command's paths, and apply the options to each."""
    return [configured(recording, arguments) for recording in recordings_at(arguments.paths)]


def recordings_at(paths: Iterable[Path]) -> list[Recording]:
    """Find the recordings at or below `paths`, each once."""
    unique: dict[Path, Recording] = {}
    for path in paths:
        for recording in find_recordings(path):
            unique.setdefault(real_path(recording.path), recording)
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
    return [replace(video, frame_range=frame_range) for video in recordings_at(arguments.paths)]


def _box(text: str) -> Box:
    if (box := parse_box('the box', text)) is None:
        raise ValueError(f'expected four numbers X,Y,W,H, not {text!r}')
    return box


def _moment(text: str) -> tuple[str, float]:
    if not (found := re.fullmatch(r'(\d+)f|((?:\d+\.?\d*|\.\d+)(?:e-?\d)?)s?', text.strip())):
        raise ValueError(f'expected seconds (2.5) or a frame (75f), not {text!r}')
    return ('frame', int(found[1])) if found[1] else ('seconds', float(found[2]))
