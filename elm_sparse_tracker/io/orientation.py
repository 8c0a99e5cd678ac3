"""Turn and mirror pictures as their tags say."""

import struct
import warnings
from contextlib import suppress
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

_EXIF_ORIENTATION = 0x0112
_EXIF_MATRICES = {
    1: (1, 0, 0, 1),
    2: (-1, 0, 0, 1),
    3: (-1, 0, 0, -1),
    4: (1, 0, 0, -1),
    5: (0, 1, 1, 0),
    6: (0, 1, -1, 0),
    7: (0, -1, -1, 0),
    8: (0, -1, 1, 0),
}


def orient(image: np.ndarray, matrix: tuple[int, ...]) -> np.ndarray:
    """Move pixel (x, y) to (a x + c y, b x + d y), for a quarter turn or mirror (a, b, c, d)."""
    a, b, c, d = matrix
    if not a and b:
        image, a, d = cv2.transpose(image), c, b
    if a < 0 or d < 0:
        image = cv2.flip(image, -1 if a < 0 and d < 0 else int(a < 0))
    return image


def exif_matrix(content: bytes) -> tuple[int, ...]:
    """Return the matrix for a JPEG, PNG or WebP file. OpenCV turns a TIFF by itself."""
    exif = Image.Exif()
    # A viewer passes over a damaged tag too.
    with warnings.catch_warnings(), suppress(OSError, SyntaxError, ValueError, struct.error):
        warnings.simplefilter('ignore')
        exif.load(Image.open(BytesIO(content)).info.get('exif', b''))
        return _EXIF_MATRICES.get(exif.get(_EXIF_ORIENTATION, 1), _EXIF_MATRICES[1])
    return _EXIF_MATRICES[1]
