"""Find a small grey picture in a larger one."""

import cv2

from elm_sparse_tracker.core.arrays import Image, Pair
from elm_sparse_tracker.core.kernels import kernel


@kernel
def best_match(image: Image, part: Image) -> tuple[float, Pair]:
    """Return the highest normalised correlation of ``part`` in ``image``, and its corner (x, y).

    A blank part matches anywhere, and no other matches a blank place.
    """
    _, best, _, corner = cv2.minMaxLoc(cv2.matchTemplate(image, part, cv2.TM_CCOEFF_NORMED))
    return best, (corner[0], corner[1])
