"""The network's files: where they come from, where they are kept, and their checksums."""

import hashlib
import os
import shlex
from dataclasses import dataclass
from pathlib import Path

_NANOTRACK = (
    'https://raw.githubusercontent.com/HonglinChu/SiamTrackers/'
    '248663fde6bf7c40190cf10ee396d5662919ecd3/NanoTrack/models/nanotrackv3/'
)
_LARGEST_BYTES = 256 << 20


@dataclass(frozen=True)
class WeightFile:
    """One file as it was published, and the URL of its folder."""

    name: str
    size: int
    sha256: str
    source: str = _NANOTRACK


FILES = (
    WeightFile(
        'nanotrack_backbone.onnx',
        1_431_635,
        '50be1320abf9384fd3479ea829f95e244cf3f3838190c5ab60c750fb8c1ce828',
    ),
    WeightFile(
        'nanotrack_head.onnx',
        1_183_740,
        '75357903be3f4817c965af16cb5a11fd32b1467f597a408405a98635ac63f61d',
    ),
)


def default_folder() -> Path:
    """Return the folder in the user's cache that ``elm-tracker weights`` fills."""
    return Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache', 'elm_sparse_tracker')


def read_weights(folder: Path, verify: bool) -> list[bytes]:
    """Return the backbone and the head, or raise ValueError with the command that fetches them.

    With ``verify``, a file of the published size must have the published checksum.
    """
    contents = []
    for file in FILES:
        path = folder / file.name
        try:
            if path.stat().st_size > _LARGEST_BYTES:
                raise refusal(folder, f'{path} is larger than {_LARGEST_BYTES >> 20} MB')
            data = path.read_bytes()
        except OSError as error:
            raise refusal(folder, f'{path} cannot be read: {error.strerror}') from None
        if verify and len(data) == file.size and hashlib.sha256(data).hexdigest() != file.sha256:
            advice = 'for weights of your own, unset network.verify'
            raise refusal(folder, f'{path} is damaged ({advice})')
        contents.append(data)
    return contents


def refusal(folder: Path, cause: str) -> ValueError:
    """Return the error for weights that cannot be used."""
    option = '' if folder == default_folder() else f' --output {shlex.quote(str(folder))}'
    return ValueError(
        f'the network needs its weights, but {cause}. Run: elm-tracker weights{option}'
    )
