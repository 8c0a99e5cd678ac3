"""`elm-tracker view`."""

import argparse
import contextlib
import dataclasses
from pathlib import Path

from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.console.review import Review
from elm_sparse_tracker.evaluation.playback import Playback
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.runtime import limit_threads


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument('input', type=Path, help='a video, a folder of images or a bag')
    parser.add_argument('--topic', help="a bag's image topic, if it has several")
    parser.add_argument('--port', type=int, metavar='N', help='default: 8090; 0 takes a free one')
    tracker_options.add_single(parser)


def run(arguments: argparse.Namespace) -> int:
    """Pick a target in a browser, watch it being tracked, and save the result."""
    # Importing aiohttp would slow the start of every other command.
    from elm_sparse_tracker.console.server import DEFAULT_PORT, open_in_browser, serving

    choice = tracker_options.read(arguments)
    limit_threads(1)
    settings = dataclasses.replace(choice.node, lost_timeout=0.0)
    command = ['elm-tracker', 'track', str(arguments.input)]
    command += tracker_options.as_track_options(arguments)
    review = Review(
        lambda: open_source(arguments.input, arguments.topic),
        lambda: Playback(choice.specs[0], choice.seeds[0], settings),
        command + ['--lost-timeout', '0'] * ('lost_timeout' in choice.given),
    )
    port = DEFAULT_PORT if arguments.port is None else arguments.port
    with serving(review, '127.0.0.1', port) as url, contextlib.closing(review):
        print(f'Open {url} in a browser. Ctrl-C ends this program.', flush=True)
        open_in_browser(url)
        with contextlib.suppress(KeyboardInterrupt):
            review.play()
    return 0
