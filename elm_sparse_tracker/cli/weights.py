"""`elm-tracker weights`."""

import argparse
import os
from pathlib import Path

from elm_sparse_tracker import libraries
from elm_sparse_tracker.cli.options import add_overwrite
from elm_sparse_tracker.core.networks import weights
from elm_sparse_tracker.detector.weights import DETECTOR_FILE

_TIMEOUT_SECONDS = 30
_CREDIT = (
    'NanoTrack V3 is by Honglin Chu (https://github.com/HonglinChu/SiamTrackers), and YOLOX-Nano '
    'by Megvii (https://github.com/Megvii-BaseDetection/YOLOX). '
    'Both are under the Apache License 2.0 (https://www.apache.org/licenses/LICENSE-2.0).'
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    text = 'the folder to fill, for network.weights (default: the one in your cache)'
    parser.add_argument('--output', type=Path, metavar='DIR', help=text)
    parser.add_argument('--source', metavar='URL', help='a mirror that holds the three files')
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    """Download the networks of the preset hybrid and of the detector, and check them."""
    libraries.require('pooch', '1.6', 'downloading')
    import pooch

    folder = Path(os.path.expanduser(arguments.output or weights.default_folder()))
    files = [*weights.FILES, DETECTOR_FILE]
    if folder != weights.default_folder() and not arguments.overwrite:
        for file in files:  # They may be someone's own weights.
            if (path := folder / file.name).exists() and pooch.file_hash(path) != file.sha256:
                raise ValueError(f'{path} is not the published file; --overwrite replaces it')
    for file in files:
        pooch.retrieve(
            f'{(arguments.source or file.source).rstrip("/")}/{file.name}',
            f'sha256:{file.sha256}',
            file.name,
            folder,
            downloader=pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS),
        )
    print(f'The weights are in {folder}.\n{_CREDIT}')
    return 0
