"""Boxes to positions and velocities: the range source, then each target's filter."""

import math
from collections import OrderedDict
from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.spatial.camera_model import CameraModel
from elm_sparse_tracker.spatial.depth import DepthImage
from elm_sparse_tracker.spatial.poses import Pose, PoseJumps
from elm_sparse_tracker.spatial.ranging import UP, BoxRays, Measurement
from elm_sparse_tracker.spatial.settings import LocalizerSettings
from elm_sparse_tracker.spatial.targets import Location, TargetFilters

_UP_IN_IMAGE = np.array([0.0, -1.0, 0.0])
_MAX_REMEMBERED = 1024
_MIN_DEPTH = 0.05  # metres; no depth camera measures less


@dataclass(frozen=True)
class Frame:
    """What is known of one image, beside its boxes."""

    stamp_ns: int
    world: str
    camera: CameraModel
    pose: Pose
    depth: tuple[DepthImage, Pose] | None = None
    """The nearest depth image, with the camera's pose at its stamp."""


class Localizer:
    """Locates targets. A box that is given twice is measured once."""

    def __init__(self) -> None:
        self._filters, self._world = TargetFilters(), ''
        self._jumps = PoseJumps()
        self._refitted, self._refit_ns = '', math.inf
        self._recent: OrderedDict[tuple[str, int, Box], Location] = OrderedDict()

    def forget(self, target_id: str) -> None:
        """Take the next box of an id as a new target."""
        self._filters.forget(target_id)

    def note_refit(self, target_id: str, stamp_ns: int) -> None:
        """Start an id's filter afresh in a frame, since the step of its box is no move."""
        self._refitted, self._refit_ns = target_id, stamp_ns

    def locate(
        self,
        target_id: str,
        box: Box,
        frame: Frame,
        settings: LocalizerSettings,
        shared_id: bool = False,
    ) -> Location:
        """Return where a target is, or raise ValueError with the cause.

        With `shared_id`, other boxes of the frame have this id too, so its filter is not used.
        """
        if self._jumps.has_jumped(frame.stamp_ns, frame.pose) or frame.world != self._world:
            self._filters, self._world = TargetFilters(), frame.world
            self._recent.clear()
        key = (target_id, frame.stamp_ns, box)
        if frame.stamp_ns and key in self._recent:
            return self._recent[key]
        if target_id == self._refitted and frame.stamp_ns >= self._refit_ns:
            self._refit_ns = math.inf
            self.forget(target_id)
        candidates = _measure(box, frame, settings)
        filters = TargetFilters() if shared_id else self._filters
        location = filters.update(target_id, frame.stamp_ns, candidates, settings)
        self._recent[key] = location
        if len(self._recent) > _MAX_REMEMBERED:
            self._recent.popitem(last=False)
        return location


def _measure(box: Box, frame: Frame, settings: LocalizerSettings) -> list[Measurement]:
    view = BoxRays(box, frame.camera, frame.pose, settings.box_noise)
    in_world = settings.pose_source != 'none'
    if frame.depth is not None:
        image, pose = frame.depth
        found = view.by_depth(image, pose, abs(image.stamp_ns - frame.stamp_ns) / 1e9)
        depth = (found[0].position - pose.position) @ pose.rotation[:, 2]
        if not _MIN_DEPTH <= depth <= settings.max_depth:
            raise ValueError(
                f'a depth of {depth:.2f} m is not plausible; 32FC1 must be in metres and 16UC1 in '
                'millimetres; see max_depth'
            )
        return found
    if settings.range_source == 'size':
        return [view.by_height(settings.target_height, UP if in_world else _UP_IN_IMAGE)]
    if not in_world:
        raise ValueError("the ground cannot be found without the camera's pose; see pose_source")
    return [view.on_ground(settings.ground_height, settings.target_height)]
