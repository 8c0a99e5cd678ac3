"""Tell by their names which files make up a recording."""

import os
import re
from collections.abc import Collection
from decimal import Decimal
from pathlib import Path

VIDEO_SUFFIXES = (
    *('.mp4', '.m4v', '.mov', '.3gp', '.avi', '.mkv', '.webm', '.wmv', '.flv', '.ogv'),
    *('.mpg', '.mpeg', '.ts', '.mts', '.m2ts', '.mjpeg', '.mjpg', '.h264', '.h265', '.hevc'),
    *('.264', '.265', '.ivf', '.y4m', '.mxf', '.asf', '.vob', '.m2v', '.dv', '.nut'),
)
IMAGE_SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp', '.tif', '.tiff', '.pgm', '.ppm', '.webp')
BAG_SUFFIXES = ('.db3', '.mcap', '.bag', '.db3.zstd', '.mcap.zstd', '.bag.active')
BAG_METADATA = 'metadata.yaml'
SEQUENCE_INFO = 'seqinfo.ini'

IMAGE_FOLDERS = ('img', 'color', 'images', 'frames', 'imgs', 'img1')
_DATE = r'\d{4}(?:[-_]\d\d){5}'
_BAG_PARTS = (
    re.compile(rf'(?P<number>\d+)_(?P<name>.*)_{_DATE}'),  # rosbag2 since Lyrical
    re.compile(rf'(?P<name>.*?)(?:{_DATE})?_(?P<number>0|[1-9]\d*)'),
)
_BAG_SUFFIX = re.compile(r'\.(db3|mcap|bag)(\.zstd|\.active)?$', re.IGNORECASE)
_CAMERA = re.compile(r'(cam(?:era)?[_-]?\d\d?)\.(?=\d)')
_FRACTION = re.compile(r'\d\.(\d+)')


def has_suffix(path: Path, suffixes: Collection[str]) -> bool:
    """Tell whether a name ends in one of `suffixes`, in either case."""
    return path.name.lower().endswith(tuple(suffixes))


def real_path(path: Path) -> Path:
    """Follow all links. Unlike `Path.resolve`, this raises nothing for a loop of links."""
    return Path(os.path.realpath(path))


def entries(folder: Path) -> list[Path]:
    """List a folder by number, so that 2 comes before 10, leaving out hidden entries."""
    return _by_number([path for path in folder.iterdir() if path.name[0] != '.'])


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List, by number, the files of a folder that have one of `suffixes`."""
    named = (path for path in folder.iterdir() if has_suffix(path, suffixes))
    return _by_number([path for path in named if path.name[0] != '.' and path.is_file()])


def recording_files(path: Path) -> list[Path]:
    """Return the files that hold the frames of the one recording at `path`, in order.

    The list is empty for a folder that holds no recording, or several.
    """
    if not path.exists():
        raise FileNotFoundError(f'{path}: no such file or folder')
    if not path.is_dir():
        return recording_files(path.parent) if path.name == BAG_METADATA else [path]
    bags = files_in(path, BAG_SUFFIXES)
    if bags and (path / BAG_METADATA).exists():
        return bags
    for name in IMAGE_FOLDERS:
        if (path / name).is_dir() and (images := files_in(path / name, IMAGE_SUFFIXES)):
            return images
    videos, images = files_in(path, VIDEO_SUFFIXES), files_in(path, IMAGE_SUFFIXES)
    # An annotated video may have been saved beside the frames, or a picture beside the video.
    if named := [video for video in videos if video.stem == 'video']:
        return named[:1]
    if len(images) > len(videos) + len(bags):
        return images
    if bags:
        return bags if _is_one_bag(bags) and not videos else []
    return videos if len(videos) == 1 else []


def sequence_info(image: Path) -> Path | None:
    """Return the seqinfo.ini of the sequence that an image file belongs to, if there is one."""
    files = (folder / SEQUENCE_INFO for folder in image.absolute().parents[:2])
    return next(filter(Path.is_file, files), None)


def _is_one_bag(files: list[Path]) -> bool:
    """Tell whether files are the parts of one split bag: one name, and no number twice."""
    stems = {_BAG_SUFFIX.sub('', file.name) for file in files}
    for pattern in _BAG_PARTS:
        parts = [part for stem in stems if (part := pattern.fullmatch(stem))]
        names, numbers = ({part[group] for part in parts} for group in ('name', 'number'))
        if len(names) == 1 and len(numbers) == len(stems):
            return True
    return len(stems) == 1


def _by_number(paths: list[Path]) -> list[Path]:
    """Sort by the numbers in the names, where a dot may be a decimal point or separate counters.

    Decimals are padded to one width, or else end in no zero. So 1.25 comes before 1.5, but 0.2
    before 0.10. The dot after a camera's number is no decimal point either.
    """
    names = {path: _CAMERA.sub(r'\1_', path.name.lower()) for path in paths}
    fractions = [digits for name in names.values() for digits in _FRACTION.findall(name)]
    are_counters = any(re.fullmatch(r'\d+0', digits) for digits in fractions) and not any(
        re.match(r'0\d', digits) for digits in fractions
    )
    number = re.compile(r'(\d+)' if are_counters else r'(\d+(?:\.\d+)?)')

    def key(path: Path) -> tuple[list[str | Decimal], str]:
        parts = enumerate(number.split(names[path]))
        return [Decimal(part) if place % 2 else part for place, part in parts], path.name

    return sorted(paths, key=key)
