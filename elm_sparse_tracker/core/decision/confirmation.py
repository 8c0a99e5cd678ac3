"""Weigh a new find against the other objects that the search has seen.

A fair match is probably the target if nothing else in view resembles it. Among look-alikes, even a
good match says little.
"""

import math
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.decision.fitted import Model
from elm_sparse_tracker.core.decision.state import Hypothesis, State
from elm_sparse_tracker.core.decision.transition import PresenceSettings
from elm_sparse_tracker.core.stages import Status

_SUREST = 1e-3
_FRAMES_A_SIZE = 7
"""An object is taken to need so many frames to move by its own size."""


class _Sighting(NamedTuple):
    pose: Array
    score: float
    frame: int


class Confirmation:
    """Remembers the recent finds that were not taken for the target."""

    def __init__(self, model: Model) -> None:
        self._model, self._frame = model, 0
        self._sightings: list[_Sighting] = []
        self._lead_frames, self._runner_up = 0, 0.0
        self.inputs: Array | None = None
        """What the model read (6,) in the last frame, if it was asked."""

    def probability(
        self,
        settings: PresenceSettings,
        state: State,
        best: Hypothesis,
        on_lead: bool,
        others: list[Hypothesis],
    ) -> float:
        """Take in a frame's finds, and return the probability that the best one is the target."""
        self._frame, self.inputs = self._frame + 1, None
        pose, memory, lost = best.box.pose, settings.sighting_frames, state.status is Status.LOST
        others = [it for it in others if geometry.distance(pose, it.box.pose) > 1]
        unbroken = on_lead and lost
        self._lead_frames = (self._lead_frames + 1) * unbroken
        kept = self._runner_up * (1 - 1 / memory) * unbroken
        self._runner_up = max([kept, *(it.probability for it in others)])
        self._sightings = [it for it in self._sightings if self._frame - it.frame < memory] + [
            _Sighting(it.box.pose, it.probability, self._frame) for it in others + [best] * lost
        ]
        if not best.is_new or not best.probability:
            return best.probability
        persistence = self._lead_frames / (self._lead_frames + settings.confirm_frames)
        self.inputs = np.array([
            math.log((best.probability + _SUREST) / (1 - best.probability + _SUREST)),
            persistence * (1 - self._runner_up),
            -self._runner_up,
            -self._best_elsewhere(pose, memory),
            -best.cues['jump'],
            -math.log1p(state.frames_unseen),
        ])  # fmt: skip
        return self._model.probability(self.inputs)

    def _best_elsewhere(self, pose: Array, memory: int) -> float:
        """Return the best faded score of the sightings that cannot have moved to a pose."""
        scores = (
            it.score * math.exp((it.frame - self._frame) / memory)
            for it in self._sightings
            if geometry.distance(pose, it.pose) > 1 + (4 + self._frame - it.frame) / _FRAMES_A_SIZE
        )
        return max(scores, default=0)
