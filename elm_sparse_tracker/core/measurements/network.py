"""The network's word on a box: its own box on that object, and how sure it is."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.decision.state import Measurement, State
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import ASPECT, CENTER, SCALE
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.networks.classifier import OnlineClassifier
from elm_sparse_tracker.core.networks.nanotrack import NARROW, WIDE, Anchors, context, load_network
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Component, Status

_SHAPE = slice(SCALE, ASPECT + 1)


@dataclass(frozen=True)
class NetworkSettings:
    """The pretrained network, and the ELM on its features."""

    # fmt: off
    weights: str = setting('', basic=True,
        doc="The folder with the network's two files; empty for where `elm-tracker weights` puts "
        'them.')
    verify: bool = setting(True,
        doc='Refuse a file of the published size with another checksum. Unset it for other '
        'weights.')
    mirror_share: float = setting(0.3, 0.0, 0.5, doc='Share of the mirror image in its template.')
    recent_share: float = setting(0.35, 0.0, 1.0, live=True, doc='Share of trusted views in it.')
    recent_rate: float = setting(0.2, 0.0, 1.0, live=True, doc='Learning rate of those views.')
    gain: float = setting(1.15, 0.0, 3.0, live=True,
        doc="Gain on the offset from the dense ELM's centre and size to those of a box that it is "
        'sure of.')
    aspect_gain: float = setting(0.75, 0.0, 3.0, live=True,
        doc='The same for the width over the height.')
    size_rate: float = setting(0.48, 0.0, 1.0, live=True,
        doc='Learning rate of the size that the network keeps for itself.')
    size_coupling: float = setting(0.04, 0.0, 1.0, live=True,
        doc='Share of the way to the fused size that its own goes in a frame.')
    change_penalty: float = setting(0.138, 0.0, 10.0, live=True,
        doc="How much a change of size or shape counts against its own next box.")
    window_weight: float = setting(0.83, 0.0, 10.0, live=True,
        doc="How much the nearness to its own last box counts for the next.")
    window_deviation: float = setting(0.36, 0.01, 10.0, live=True,
        doc="Width of that Gaussian window, in sides of the template.")
    calibration: float = setting(0.5, 0.0, 1.0,
        doc='Share of the difference between its size and the marked one that is taken off later '
        'boxes.')
    motion_deviation: float = setting(0.55, 0.01, 10.0, live=True,
        doc="How far from the dense ELM's box, in box sizes, its anchors count.")
    neighbour_penalty: float = setting(4.0, 0.0, 100.0, live=True,
        doc="Weight against an anchor whose box has its centre outside the dense ELM's box.")
    own_reach: float = setting(0.25, 0.0, 10.0, live=True,
        doc="Its own box may replace the dense ELM's at once if it lies at most so many target "
        'sizes further from the expected place. Beyond that it may be a neighbour.')
    lost_window: float = setting(0.25, 0.0, 1.0, live=True,
        doc='Share of `window_weight` that remains while the target is lost.')
    classifier_weight: float = setting(8.0, 0.0, 100.0, live=True,
        doc="Weight of the ELM on the network's features, in the logarithm of an anchor's odds.")
    classifier_ridge: float = setting(0.17, 1e-3, 100.0, doc="That ELM's regularisation.")
    classifier_interval: int = setting(6, 1, 1000, live=True, doc='Frames between its updates.')
    label_deviation: float = setting(0.25, 0.01, 1.0,
        doc='Width of its Gaussian training label, in box sizes.')
    marked_weight: float = setting(0.24, 0.0, 1.0, doc='Share of the marked frame in its training.')


class Run(NamedTuple):
    """One pass of the network, with the classifier's output (a,) at each anchor."""

    anchors: Anchors
    confidences: Array
    around: Array
    """The pose whose surroundings it saw."""


class NetworkMeasurer(Component[NetworkSettings]):
    """Keeps the template, the classifier, and a box of its own."""

    def __init__(self, settings: NetworkSettings, frame: PreparedFrame, pose: Array) -> None:
        self.settings = settings
        self._network = load_network(settings.weights, settings.verify)
        place = frame, pose[CENTER], geometry.size(pose)
        plain, mirrored = (self._network.template(*place, way) for way in (1, -1))
        self._template = self._marked = plain + settings.mirror_share * (mirrored - plain)
        self._center, self._own = pose[CENTER], np.zeros(2)
        """Its own box: the centre, and how the log scale and aspect differ from the fused ones."""
        self._bias, self._schedule = np.zeros(6), Schedule()
        anchors = self._detect(frame, pose, NARROW)
        training = settings.classifier_ridge, settings.label_deviation, settings.marked_weight
        self._classifier = OnlineClassifier(anchors, pose, *training)
        seen = self.measure(Run(anchors, self._classifier.confidences(anchors), pose), pose).pose
        self._bias[_SHAPE] = settings.calibration * geometry.offset(pose, seen)[_SHAPE]

    def run(self, frame: PreparedFrame, pose: Array, state: State, wide: bool) -> Run:
        """Look at a narrow or a wide region around a pose, at the network's own size."""
        around = pose.copy()
        if state.status is not Status.LOST:
            around[_SHAPE] += self._own
        anchors = self._detect(frame, around, WIDE if wide else NARROW)
        return Run(anchors, self._classifier.confidences(anchors), around)

    def own_pose(self, frame: PreparedFrame, run: Run, state: State) -> Array:
        """Return a pose for the network's own box in a run, whatever the other models follow."""
        seen = self._own_box(run, state)[0]
        if state.status is not Status.LOST:
            seen[_SHAPE] = (seen + run.around)[_SHAPE] / 2
        return geometry.confined(seen - self._bias, frame)

    def measure(self, run: Run, pose: Array) -> Measurement:
        """Return the network's box on the object at a pose. It counts as far as it is sure."""
        seen, best, squares = self._box_at(run, pose)
        logits, elsewhere = run.anchors.logits, squares > 1 / 2
        gain, aspect_gain = self.settings.gain, self.settings.aspect_gain
        probability = (1 + math.tanh(logits.item(best) / 2)) / 2
        cues = {
            'network': math.tanh(logits.item(best) / 8),
            'network_rival': math.tanh(logits[elsewhere].max(initial=-8) / 8),
            'network_overlap': geometry.overlap(pose, seen),
            'classifier': run.confidences.item(best),
            'classifier_rival': float(run.confidences[elsewhere].max(initial=0)),
        }
        gains = probability * np.array([gain, gain, 0, gain, aspect_gain, 0])
        return Measurement(seen, cues, gains)

    def learn_from(self, frame: PreparedFrame, run: Run, found: Measurement, state: State) -> None:
        """Move its own box, and teach its models, given the state after the frame."""
        settings, fused = self.settings, geometry.displaced(*(state.lead or state.box))
        seen, merit = self._own_box(run, state)
        if state.status is Status.TRUSTED and geometry.distance(fused, seen) > 1 / 2:
            seen, merit = found.pose + self._bias, 1 / 2  # It had gone to another object.
        own = (run.around + settings.size_rate * merit * (seen - run.around) - fused)[_SHAPE]
        self._center = seen[CENTER]
        self._own = own + settings.size_coupling * (self._bias[_SHAPE] - own)
        if state.status is Status.LOST:
            self._center, self._own = fused[CENTER], np.zeros(2)
        learnable = state.status >= Status.VISIBLE and len(run.anchors.features[0]) == NARROW
        if self._schedule.due(settings.classifier_interval, learnable):
            self._classifier.learn(run.anchors, fused)
            if state.status is Status.TRUSTED:
                view = self._network.template(frame, fused[CENTER], geometry.size(fused))
                mixed = self._marked + settings.recent_share * (view - self._marked)
                self._template = self._template + settings.recent_rate * (mixed - self._template)

    def _detect(self, frame: PreparedFrame, pose: Array, cells: int) -> Anchors:
        return self._network.detect(self._template, frame, pose[CENTER], geometry.size(pose), cells)

    def _own_box(self, run: Run, state: State) -> tuple[Array, float]:
        """Return the pose and the merit of the best anchor by NanoTrack's own rule."""
        settings, anchors, size = self.settings, run.anchors, geometry.size(run.around)
        on_its_own = Status.LOST < state.status < Status.TRUSTED
        offsets = anchors.places - (self._center if on_its_own else run.around[CENTER])
        squares = ((offsets / (settings.window_deviation * context(*size))) ** 2).sum(axis=1)
        merits = anchors.merits(size, settings.change_penalty)
        window = settings.window_weight * np.exp(-squares / 2)
        if state.status is Status.LOST:  # Then the place says little, and the identity more.
            window = settings.lost_window * window + run.confidences
        best = np.argmax(merits + window)
        return _pose(anchors.boxes[best]), merits.item(best)

    def _box_at(self, run: Run, pose: Array) -> tuple[Array, int, Array]:
        """Average the anchors' boxes by their odds and their nearness to a pose.

        Return that pose, the best anchor, and each anchor's squared distance (a,) in box sizes.
        """
        settings, anchors = self.settings, run.anchors
        squares = (((anchors.places - pose[CENTER]) / geometry.side(pose)) ** 2).sum(axis=1)
        # The network's odds say nothing of identity once they are high.
        odds = 4 * np.tanh(anchors.logits / 4) + settings.classifier_weight * run.confidences
        odds -= squares / (2 * settings.motion_deviation**2)
        # A box whose centre lies outside the pose is a neighbour's.
        outside = (((anchors.boxes[:, :2] - pose[CENTER]) / geometry.size(pose)) ** 2).sum(axis=1)
        odds -= settings.neighbour_penalty * np.maximum(outside - 1 / 4, 0)
        best = int(odds.argmax())
        weights = np.exp(odds - odds[best])
        return _pose(weights @ anchors.boxes / weights.sum()) - self._bias, best, squares


def _pose(centred: Array) -> Array:
    x, y, width, height = centred.tolist()
    return geometry.upright((x - width / 2, y - height / 2, width, height))
