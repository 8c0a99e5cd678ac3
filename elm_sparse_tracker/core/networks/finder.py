"""Run the network for one target, and read its anchors with the classifier's help."""

import math
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import CENTER, SCALE
from elm_sparse_tracker.core.networks.classifier import OnlineClassifier
from elm_sparse_tracker.core.networks.nanotrack import Anchors, load_network
from elm_sparse_tracker.core.networks.settings import NetworkSettings

_HIGHEST_LOGIT = 4.0
"""The network's odds say nothing of identity beyond this: it is surer still of a look-alike."""
_PRAISE = 0.45
"""The classifier counts only this much for an anchor as against one."""
_LOGITS_TO_SURE = 3.6
_SAME_OBJECT = 0.05, 0.42
"""Between these overlaps, an anchor's box goes from another object to the given one."""
_OTHER_OBJECT = 0.1
_NEAR = 0.4
"""Anchors within this many target sizes of a pose lie on it."""
_SUREST, _SHARPNESS = 1.0005, 1.5
"""The boxes are averaged by a power of the network's own odds, which the first number bounds."""


class Match(NamedTuple):
    """What one run says of a pose."""

    agreement: float
    """How surely it sees the target there, from 0 to 1."""
    pose: Array
    """Its own upright box on that object."""
    other_score: float
    """Its own best score on another object. The classifier has no say: it would hide a passer-by
    until the two meet."""


class Finder:
    """The template, the classifier and the last run."""

    def __init__(self, settings: NetworkSettings, frame: PreparedFrame, pose: Array) -> None:
        """Learn the marked ``pose``, and run around it."""
        self._network = load_network(settings.weights, settings.verify)
        self._template = self._network.template(frame, pose[CENTER], geometry.size(pose))
        anchors = self._detect(frame, pose)
        self._classifier = OnlineClassifier(anchors, pose)
        self._weigh(settings, anchors)

    def run(self, settings: NetworkSettings, frame: PreparedFrame, pose: Array) -> None:
        """Search around a pose."""
        self._weigh(settings, self._detect(frame, pose))

    def best(self) -> tuple[Array, float]:
        """Return the centre (2,) of the last run's best box, and how sure it is, from 0 to 1."""
        best = self._anchors.best(self._size)[0]
        return self._anchors.boxes[best, :2], self._sureness.item(best)

    def match(self, pose: Array) -> Match:
        """Compare the last run's boxes with a pose."""
        boxes, scores = self._own.boxes, self._own.scores
        cornered = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])
        shared = overlaps(geometry.to_estimate(pose, 1.0).box, cornered)[0]
        other_score = float(scores[shared < _OTHER_OBJECT].max(initial=0))
        weights = self._sureness * np.interp(shared, _SAME_OBJECT, (0, 1))
        if not weights.any():
            return Match(0.0, pose, other_score)
        shares = (weights / weights.max()) ** 2 / (_SUREST - scores) ** _SHARPNESS
        x, y, width, height = np.average(boxes, axis=0, weights=shares)
        seen = np.array([x, y, 0, math.log(width * height) / 2, math.log(width / height), 0])
        return Match(float(weights.max()), seen, other_score)

    def gain(self, frame: PreparedFrame, pose: Array, growth: float) -> float:
        """Return how far the network's logit at a pose rises, if the last run's size grows."""
        size = self._size * math.exp(growth)
        anchors = self._network.detect(self._template, frame, pose[CENTER], size)
        return _peak(anchors, pose) - _peak(self._own, pose)

    def learn(self, pose: Array) -> None:
        """Teach the classifier that the last run showed the target at ``pose``."""
        self._classifier.learn(self._anchors, pose)

    def _detect(self, frame: PreparedFrame, pose: Array) -> Anchors:
        self._size = geometry.size(pose)
        return self._network.detect(self._template, frame, pose[CENTER], self._size)

    def _weigh(self, settings: NetworkSettings, anchors: Anchors) -> None:
        """Keep a run, with the classifier's say in each anchor's odds."""
        margins = self._classifier.confidences(anchors) - settings.classifier_threshold
        logits = np.minimum(anchors.logits, _HIGHEST_LOGIT)
        logits += settings.classifier_weight * np.minimum(margins, _PRAISE * margins)
        least = math.log(settings.least_score / (1 - settings.least_score))
        self._own, self._anchors = anchors, anchors._replace(logits=logits)
        self._sureness = ((logits - least) / _LOGITS_TO_SURE).clip(0, 1)


def _peak(anchors: Anchors, pose: Array) -> float:
    near = np.linalg.norm(anchors.places - pose[CENTER], axis=1) < _NEAR * math.exp(pose[SCALE])
    return float(anchors.logits[near].max(initial=anchors.logits.min()))
