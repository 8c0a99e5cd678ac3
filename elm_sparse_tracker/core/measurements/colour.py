"""What the colours say of a box: where the object's outline lies, and whose stripes it wears."""

import math

import cv2
import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.colours import ColourModel, look_up_colours
from elm_sparse_tracker.core.appearance.stripes import signature
from elm_sparse_tracker.core.arrays import Array, Image, clamp
from elm_sparse_tracker.core.decision.fitted import Model
from elm_sparse_tracker.core.decision.state import Measurement, State
from elm_sparse_tracker.core.decision.transition import PresenceSettings
from elm_sparse_tracker.core.filters.response import Peak
from elm_sparse_tracker.core.frames import PreparedFrame, to_grey
from elm_sparse_tracker.core.kernels import kernel
from elm_sparse_tracker.core.stages import Status

_SIDE = 32
"""Pixels across the two box sizes that are sampled."""
_DISTRACTORS, _DISTRACTOR_INTERVAL = 8, 2
"""How many rivals' stripes are remembered, and the updates between two of them."""
_RIM = np.pad(np.zeros((24, 24)), 4, constant_values=1)
_MEANS = np.array([it.ravel() / it.sum() for it in (np.pad(np.ones((12, 12)), 10), _RIM)], 'f4').T
_BANDS = np.pad(np.eye(4, dtype='f4').repeat(4, axis=1), ((0, 0), (8, 8))) / 4
_STEPS = np.eye(16, dtype='f4').repeat(2, axis=0) / 2


class ColourMeasurer:
    """Keeps the target's colour stripes, from its first frames and as a slow running mean."""

    def __init__(
        self, colours: ColourModel, sides: Model, frame: PreparedFrame, pose: Array
    ) -> None:
        self._colours, self._sides = colours, sides
        self._mean, self._light = signature(frame, pose), np.array(frame.light)
        self._roots = np.zeros((2 + _DISTRACTORS, len(self._mean)), np.float32)
        """The square roots of the first stripes, of the mean ones, and of the latest rivals'."""
        self._roots[:2] = np.sqrt(self._mean)
        self._usual, self._learned = 1.0, 0
        self._tallness = clamp(-2 * pose.item(geometry.ASPECT) - 1, 0, 1)

    def measure(self, frame: PreparedFrame, pose: Array, rivals: list[Peak]) -> Measurement:
        """Move each side of a pose to the outline, and compare its stripes and its best rival's."""
        profiles, sides = self.outline(frame, pose)
        right, left, bottom, top = sides.clip(-1 / 3, 1).tolist()
        wider, taller = math.log1p(right + left), math.log1p(bottom + top)
        x, y = geometry.to_frame(pose, ((right - left) / 2, (bottom - top) / 2))
        outlined = pose + np.array([0, 0, 0, (wider + taller) / 2, wider - taller, 0])
        outlined[geometry.CENTER] = x, y

        stripes = signature(frame, pose)
        marked, lasting, *distractors = (self._roots @ np.sqrt(stripes)).tolist()
        rival = np.sqrt(signature(frame, rivals[0].pose)) if rivals else self._roots[1] * 0
        rival_stripes, drop = float(self._roots[1] @ rival), max(self._usual - lasting, 0)
        relit = np.abs(self._light - frame.light).max() / self._colours.settings.other_light
        cues = {
            'colour_contrast': profiles.item(-2),
            'edge_contrast': profiles.item(-1),
            'marked_stripes': marked,
            'stripes': lasting,
            'stripes_drop': drop,
            # What stands upright, as a person does, keeps its stripes when it turns.
            'upright_drop': drop * self._tallness,
            'upright': self._tallness,  # It also has look-alikes more often.
            'rival_stripes': rival_stripes,
            'same_light': 1 / (1 + relit**2),
            'distractor_stripes': max(max(distractors) - lasting + 1 / 8, 0),
        }
        gains = self._colours.settings.outline_weight * np.array([1, 1, 0, 1, 1, 0])
        return Measurement(outlined, cues, gains, (stripes, rival, np.array(frame.light)))

    def learn_from(
        self, measured: Measurement, state: State, presence: PresenceSettings, trust: float
    ) -> None:
        """Blend in the stripes of a trusted box, at a share ``trust`` of the usual rate."""
        if state.status is not Status.TRUSTED:
            return
        self._learned, rate, new = self._learned + 1, presence.usual_rate, presence.new_frames
        (stripes, rival, light), seen = measured.details, self._learned
        trust = trust if seen > new / 2 else 1  # The usual likeness is not yet known.
        self._mean += trust * max(rate, 1 / (1 + seen)) * (stripes - self._mean)
        self._light = self._light + trust * max(rate, 1 / seen) * (light - self._light)
        self._usual += trust * max(rate, 1 / seen) * (measured.cues['stripes'] - self._usual)
        self._roots[int(seen > new) : 2] = np.sqrt(self._mean)
        self._roots[2 + seen // _DISTRACTOR_INTERVAL % _DISTRACTORS] = rival

    def outline(self, frame: PreparedFrame, pose: Array) -> tuple[Array, Array]:
        """Return the profiles across a pose's sides, and how far (4,) out the outline lies."""
        image = geometry.sample_around(frame, pose, (2, 2), _SIDE)
        profiles = side_profiles(image, self._colours.table)
        return profiles, self._sides(profiles).ravel()


@kernel
def side_profiles(image: Image, table: Array) -> Array:
    """Describe the right, left, bottom and top side of the box in the middle of a 32x32 image.

    Each row of the result (4, 34) holds four profiles of eight steps outward from the centre: the
    mean and the highest of four bands, of the colour posterior and of the gradients. The last two
    columns say how far the box stands out from the rim in each.
    """
    gradients = cv2.morphologyEx(to_grey(image), cv2.MORPH_GRADIENT, None)
    maps = np.array([look_up_colours(image, table), gradients], np.float32)
    (core, rim), (core_edges, rim_edges) = (maps.reshape(2, -1) @ _MEANS).tolist()
    maps[0] = (maps[0] - rim) / max(core - rim, 1 / 4)
    maps[1] /= core_edges + rim_edges + 10
    bands = _BANDS @ np.array([maps, maps.transpose(0, 2, 1)]) @ _STEPS
    across = np.concatenate([bands.mean(axis=2), bands.max(axis=2)], axis=1)
    outward = np.stack([across[..., 8:], across[..., 7::-1]], axis=1).reshape(4, -1)
    contrasts = core - rim, core_edges / (core_edges + rim_edges + 10)
    return np.hstack([outward, np.array([contrasts] * 4, np.float32)])
