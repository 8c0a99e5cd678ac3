"""How the whole scene moves between two views, as the camera pans, rolls or zooms."""

from typing import NamedTuple

import cv2
import numpy as np

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.camera_changes import CameraSettings, zoom_step
from elm_sparse_tracker.core.frames import to_grey
from elm_sparse_tracker.tracks.flow import View
from elm_sparse_tracker.tracks.settings import TrackSettings


class CameraMotion(NamedTuple):
    """A similarity transform, which moves the place z = x + iy by shift + twist z."""

    shift: complex = 0j
    twist: complex = 0j
    zoom: float = 1.0
    """The factor on sizes. Only a step in zoom sets it: the scene also spreads out when the camera
    moves ahead, but a target that it follows does not grow."""

    def at(self, place: complex) -> complex:
        """Return how far the scene moves at a place."""
        return self.shift + self.twist * place

    def jolt(self, earlier: 'CameraMotion', place: complex) -> float:
        """Return by how much the motion at a place has set in or changed since an earlier one."""
        return min(abs(self.at(place) - earlier.at(place)), abs(self.at(place)))


def camera_motion(
    before: View, after: View, settings: TrackSettings, camera: CameraSettings
) -> CameraMotion:
    """Return the motion that aligns two views best: that of the optical flow, or a step in zoom."""
    motions = _fitted(*before.scene_flow(after), settings)
    thumbnails = (to_grey(view.image.thumbnail) for view in (before, after))
    if camera.follow_zoom and (step := zoom_step(camera, *thumbnails)):
        zoom, shift = step
        motions.append(CameraMotion(complex(*(after.extent * shift)), zoom - 1))
        motions = [motion._replace(zoom=abs(1 + motion.twist)) for motion in motions]
    matches = {motion: _correlation(before, after, motion) for motion in motions}
    # Across a cut, one object that is in both views would pass for the scene.
    good = (motion for motion in motions if matches[motion] >= settings.camera_min_correlation)
    return max(good, key=matches.__getitem__, default=CameraMotion())


def _fitted(starts: Array, ends: Array, settings: TrackSettings) -> list[CameraMotion]:
    """Return the one motion that takes most points (N, 2) to their ends, or none without points.

    The median shift is steadier under parallax, so a twist must fit far better.
    """
    if not len(starts):
        return []
    plain = CameraMotion(complex(*np.median(ends - starts, axis=0)))
    matrix, _ = cv2.estimateAffinePartial2D(starts, ends, method=cv2.LMEDS)
    if matrix is None:
        return [plain]
    twisted = CameraMotion(complex(*matrix[:, 2]), complex(*matrix[:, 0]) - 1)
    places, moves = starts @ (1, 1j), (ends - starts) @ (1, 1j)
    errors = [np.median(np.abs(it.shift + it.twist * places - moves)) for it in (plain, twisted)]
    return [twisted if errors[0] > settings.camera_twist_gain * errors[1] else plain]


def _correlation(before: View, after: View, motion: CameraMotion) -> float:
    """Return the correlation of what two views share under a motion. It is NaN if that is blank."""
    turn, shift, size = 1 + motion.twist, motion.shift, after.tiny.shape[::-1]
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    scale = size / after.extent
    warp = scale[:, None] * matrix / (*scale, 1)
    pictures = before.tiny, np.ones_like(before.tiny)
    moved, shared = (cv2.warpAffine(picture, warp, size) for picture in pictures)
    return cv2.computeECC(moved, after.tiny, shared)
