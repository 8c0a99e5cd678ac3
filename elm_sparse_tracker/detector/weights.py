"""The file of the built-in detector: where it comes from, and where it is kept."""

import os
from pathlib import Path

from elm_sparse_tracker.core.networks.weights import WeightFile, default_folder

DETECTOR_FILE = WeightFile(
    'yolox_nano.onnx',
    3_659_407,
    'c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d',
    # Unlike the raw address, this one gives a file's content whether or not it is in Git LFS.
    'https://github.com/opencv/opencv_zoo/raw/'
    '371cb249700106b50b2f934b7f18df3f9d127473/models/object_detection_yolox/',
)


def weights_path(named: str | os.PathLike | None) -> Path:
    """Return the file that a user named, or else the one from `elm-tracker weights`."""
    return Path(os.path.expanduser(named)) if named else default_folder() / DETECTOR_FILE.name
