"""How the network has lately done on this target, which says how far to listen to it."""

from elm_sparse_tracker.core.arrays import clamp

_CHANCE_SCORE, _SURE_SCORE = 0.3, 0.95
_MOST_RIVALRY = 0.95
_RISING_RATE, _FALLING_RATE, _USUAL_RATE = 0.24, 0.035, 0.05
_CLEARLY = 0.3


class Record:
    """Among cars or players the network fires on each of them, and its finds say little."""

    def __init__(self, other_score: float) -> None:
        """``other_score`` is its best score away from the target, in the marked frame."""
        self.selectivity = 1 - _rivalry(other_score)
        """From near 0, if it has lately fired on other objects too, to 1."""
        self._usual_agreement = 1.0

    def shortfall(self, agreement: float) -> float:
        """Return how much less surely it sees the target in a box than it usually does."""
        return max(self._usual_agreement - agreement, 0.0)

    def prefers_another(self, agreement: float, other_score: float) -> bool:
        """Tell whether it clearly sees the target elsewhere, and that is worth a look."""
        return _rivalry(other_score) * self.selectivity > agreement + _CLEARLY

    def follow(self, agreement: float, other_score: float) -> None:
        """Take in a run on a believed box. Another find is a rival only if it sees that box too."""
        self._usual_agreement += _USUAL_RATE * (agreement - self._usual_agreement)
        if agreement > _CLEARLY:
            change = 1 - _rivalry(other_score) - self.selectivity
            self.selectivity += (_RISING_RATE if change < 0 else _FALLING_RATE) * change


def _rivalry(score: float) -> float:
    return clamp((score - _CHANCE_SCORE) / (_SURE_SCORE - _CHANCE_SCORE), 0.0, _MOST_RIVALRY)
