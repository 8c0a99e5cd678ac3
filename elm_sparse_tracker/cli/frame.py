"""`elm-tracker frame`."""

import argparse
import math
from pathlib import Path

import cv2

from elm_sparse_tracker.cli.options import add_overwrite
from elm_sparse_tracker.cli.terminal import conclude
from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.io.frame import FrameRange
from elm_sparse_tracker.io.outputs import check_outputs, write_whole
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.sources import open_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument('input', type=Path, help='a video, a folder of images or a bag')
    parser.add_argument('--topic', help="a bag's image topic, if it has several")
    text = 'the time after the first frame, as in --start and --starts (default: 0)'
    parser.add_argument('--at', type=float, default=0.0, metavar='SECONDS', help=text)
    parser.add_argument('--output', type=Path, required=True, metavar='PNG')
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    """Save one frame at its full size, to pick a box on."""
    if not 0 <= arguments.at < math.inf:
        raise ValueError(f'--at must be seconds from 0 up, not {arguments.at:g}')
    if arguments.output.suffix.lower() != '.png':
        raise ValueError(f'{arguments.output}: the name of the picture must end in .png')
    check_outputs([arguments.output], [], Recording(arguments.input).files(), arguments.overwrite)
    with open_source(arguments.input, arguments.topic) as source:
        frame = next(source.frames(FrameRange(start_seconds=arguments.at)))
    write_whole(arguments.output, cv2.imencode('.png', to_bgr(frame.image))[1].tobytes())
    height, width = frame.image.shape[:2]
    print(f'Saved frame {frame.index}, {width}x{height}, as {arguments.output}')
    return conclude(source.warnings, [], interrupted=False)
