"""Try another size now and then: the network's box mostly repeats the size that it is given.

A box that shrank onto a part, or grew over the surroundings, would stay so. The odds tell: they
are highest where the region is cut at the target's scale.
"""

from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.networks.finder import Finder, Match
from elm_sparse_tracker.core.stages import Choice

_STEP, _MOVE = 0.25, 0.16
"""The logarithms of the factor that is tried, and of the one that is then applied."""
_LEAST_GAIN = 0.9
_LEAST_AGREEMENT = 0.5
_KNOWN = 0.17
"""While the marked frame's weights answer so strongly, the size is right."""


class SizeProbe:
    """Looks at a larger and a smaller size in turn, and goes on in a direction that gains."""

    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._runs, self._direction = 0, 1

    def growth(self, interval: int, frame: PreparedFrame, choice: Choice, match: Match) -> float:
        """Count a run on a believed choice, and return what to add to the logarithm of its size."""
        self._runs += 1
        strange = choice.evidence.first < _KNOWN
        if not (0 < interval <= self._runs and strange and match.agreement > _LEAST_AGREEMENT):
            return 0.0
        if self._finder.gain(frame, match.pose, self._direction * _STEP) > _LEAST_GAIN:
            return self._direction * _MOVE
        self._runs, self._direction = 0, -self._direction
        return 0.0
