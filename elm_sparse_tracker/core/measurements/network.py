"""The network's word on a box: its own box on that object, and how sure it is."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, clamp
from elm_sparse_tracker.core.boxes import overlap
from elm_sparse_tracker.core.decision.state import Measurement, State
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import ASPECT, CENTER, SCALE
from elm_sparse_tracker.core.learning import Schedule
from elm_sparse_tracker.core.networks.classifier import OnlineClassifier
from elm_sparse_tracker.core.networks.nanotrack import NARROW, WIDE, Anchors, load_network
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
    size_rate: float = setting(0.2, 0.0, 1.0, live=True,
        doc='Learning rate of the size that the network keeps for itself.')
    size_coupling: float = setting(0.05, 0.0, 1.0, live=True,
        doc='Share of the way to the fused size that its own goes in a frame.')
    probe_interval: int = setting(3, 1, 10000, live=True,
        doc='Runs between those that also try another size. Its box mostly repeats the size that '
        'it is given, so a wrong one would stay.')
    probe_step: float = setting(0.3, 0.0, 1.0, live=True,
        doc='The logarithm of the factor between the two sizes.')
    probe_margin: float = setting(0.7, 0.0, 100.0, live=True,
        doc='The other size is taken if the logarithm of its odds is higher by this much.')
    calibration: float = setting(0.75, 0.0, 1.0,
        doc='Share of the difference between its size and the marked one that is taken off later '
        'boxes.')
    motion_deviation: float = setting(0.42, 0.01, 10.0, live=True,
        doc="How far from the dense ELM's box, in box sizes, its anchors count.")
    classifier_weight: float = setting(8.0, 0.0, 100.0, live=True,
        doc="Weight of the ELM on the network's features, in the logarithm of an anchor's odds.")
    classifier_ridge: float = setting(0.17, 1e-3, 100.0, doc="That ELM's regularisation.")
    classifier_interval: int = setting(4, 1, 1000, live=True, doc='Frames between its updates.')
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
    """Keeps the marked template, the classifier, and a size of its own."""

    def __init__(self, settings: NetworkSettings, frame: PreparedFrame, pose: Array) -> None:
        self.settings = settings
        self._network = load_network(settings.weights, settings.verify)
        self._template = self._network.template(frame, pose[CENTER], geometry.size(pose))
        self._own, self._bias, self._schedule = np.zeros(2), np.zeros(6), Schedule()
        anchors, self._runs = self._detect(frame, pose, NARROW), 0
        self._classifier = OnlineClassifier(
            anchors,
            pose,
            settings.classifier_ridge,
            settings.label_deviation,
            settings.marked_weight,
        )
        seen = self.measure(Run(anchors, self._classifier.confidences(anchors), pose), pose).pose
        self._bias[_SHAPE] = settings.calibration * geometry.offset(pose, seen)[_SHAPE]

    def run(self, frame: PreparedFrame, pose: Array, state: State, wide: bool) -> Run:
        """Look at a narrow or a wide region around a pose, at the network's own size."""
        around = pose.copy()
        if not state.status.lost:
            around[_SHAPE] += self._own
        run, settings = self._run(frame, around, WIDE if wide else NARROW), self.settings
        self._runs += 1
        turn, waiting = divmod(self._runs, settings.probe_interval)
        if waiting or wide or state.status is not Status.TRUSTED:
            return run
        around = around.copy()
        around[SCALE] += settings.probe_step * (-1) ** turn
        probe = self._run(frame, around, NARROW)
        odds, other_odds = (
            it.anchors.logits[self._box(it, pose, settings.motion_deviation)[1]]
            for it in (run, probe)
        )
        return probe if other_odds > odds + settings.probe_margin else run

    def best_pose(self, frame: PreparedFrame, run: Run, pose: Array, state: State) -> Array:
        """Return the dense ELM's pose for the best box of a run around ``pose``."""
        seen = self._box(run, pose, 4 * self.settings.motion_deviation, sharp=True)[0]
        found = geometry.displaced(seen, -state.box.offset)
        if not state.status.lost:
            found[geometry.ANGLE :] = pose[geometry.ANGLE :]
        return geometry.confined(found, frame)

    def measure(self, run: Run, pose: Array) -> Measurement:
        """Return the network's box on the object at a pose."""
        seen, best, squares = self._box(run, pose, self.settings.motion_deviation)
        logits, elsewhere = run.anchors.logits, squares > 1 / 2
        boxes = (geometry.to_estimate(it, 1).box for it in (pose, seen))
        return Measurement(
            seen,
            {
                'network': math.tanh(logits.item(best) / 8),
                'network_rival': math.tanh(logits[elsewhere].max(initial=-8) / 8),
                'network_overlap': overlap(*boxes),
                'classifier': run.confidences.item(best),
                'classifier_rival': float(run.confidences[elsewhere].max(initial=0)),
            },
        )

    def learn_from(self, run: Run, measured: Measurement, state: State) -> None:
        """Move its own size, and teach the classifier, given the state after the frame."""
        settings, fused = self.settings, geometry.displaced(*state.box)
        if state.status.seen:
            rate = settings.size_rate * clamp(2 * measured.cues['network'], 0, 1)
            own = run.around + rate * (measured.pose - run.around)
            self._own = (1 - settings.size_coupling) * geometry.offset(fused, own)[_SHAPE]
        learnable = state.status is Status.TRUSTED and len(run.anchors.features[0]) == NARROW
        if self._schedule.due(settings.classifier_interval, learnable):
            self._classifier.learn(run.anchors, fused)

    def _detect(self, frame: PreparedFrame, pose: Array, cells: int) -> Anchors:
        return self._network.detect(self._template, frame, pose[CENTER], geometry.size(pose), cells)

    def _run(self, frame: PreparedFrame, pose: Array, cells: int) -> Run:
        anchors = self._detect(frame, pose, cells)
        return Run(anchors, self._classifier.confidences(anchors), pose)

    def _box(
        self, run: Run, pose: Array, deviation: float, sharp: bool = False
    ) -> tuple[Array, int, Array]:
        """Average the anchors' boxes by their odds and their nearness to a pose.

        Return that pose, the best anchor, and each anchor's squared distance (a,) in box sizes.
        """
        anchors = run.anchors
        squares = (((anchors.places - pose[CENTER]) / geometry.side(pose)) ** 2).sum(axis=1)
        # The network's odds say nothing of identity once they are high.
        odds = 4 * np.tanh(anchors.logits / 4) + self.settings.classifier_weight * run.confidences
        odds -= squares / (2 * deviation**2)
        best = int(odds.argmax())
        weights = np.exp(odds - odds[best]) if not sharp else np.arange(len(odds)) == best
        x, y, width, height = (weights @ anchors.boxes / weights.sum()).tolist()
        seen = geometry.upright((x - width / 2, y - height / 2, width, height))
        return seen - self._bias, best, squares
