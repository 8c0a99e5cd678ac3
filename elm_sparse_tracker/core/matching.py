"""Match grey pictures: find a small one in a larger one, or the shift between two."""

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import Array, Image, Pair
from elm_sparse_tracker.core.kernels import kernel


@kernel
def best_match(image: Image, part: Image) -> tuple[float, Pair]:
    """Return the highest normalised correlation of ``part`` in ``image``, and its corner (x, y).

    A blank part matches anywhere, and no other matches a blank place.
    """
    _, best, _, corner = cv2.minMaxLoc(cv2.matchTemplate(image, part, cv2.TM_CCOEFF_NORMED))
    return best, (corner[0], corner[1])


def phase_shift(before: Image, after: Image, least_response: float) -> Array | None:
    """Return the shift (2,) between two pictures, in their sizes, by phase correlation.

    It is None for a blank picture, and if the correlation's peak is not above ``least_response``.
    """
    if min(before.std(), after.std()) <= 1:
        return None
    taper = np.sqrt(cv2.createHanningWindow(after.shape[::-1], cv2.CV_32F))
    pictures = ((it - it.mean(dtype=np.float32)) * taper for it in (before, after))
    shift, response = cv2.phaseCorrelate(*pictures)
    return np.divide(shift, after.shape[::-1]) if response > least_response else None
