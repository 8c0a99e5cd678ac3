"""The paper's judgement: the target is always there, and is learned when p exceeds tau."""

from dataclasses import dataclass

import numpy as np

from elm_sparse_tracker.core.arrays import clamp
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, Verdict

_ROUNDING = 1e-6
"""The values of a patch that is all one grey differ by less."""


@dataclass(frozen=True)
class LearningSettings:
    """When the published tracker learns (section 3.4)."""

    # fmt: off
    threshold: float = setting(0.6, 0.0, 1.0, symbol='tau', live=True,
        doc='Least confidence of a result that is learned. Higher resists occluders, but follows '
        'a changing target less.')


class ConfidenceGate(Component[LearningSettings]):
    """Never reports a loss; only decides what may be learned."""

    def __init__(self, settings: LearningSettings) -> None:
        self.settings = settings

    def judge(self, frame: PreparedFrame, choice: Choice) -> Verdict:
        """Score a choice by confidence times fit."""
        score = clamp(choice.confidence, 0.0, 1.0) * choice.fit
        # On a blank frame every candidate ties, and rounding alone would move the box.
        believed = choice.patch is None or float(np.ptp(choice.patch)) > _ROUNDING
        sure = believed and choice.confidence > self.settings.threshold
        return Verdict(score, believed, lost=False, sure=sure, trusted=sure)
