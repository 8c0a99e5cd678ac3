"""Bookkeeping for the parts that learn."""


class Schedule:
    """Lets a stage learn every so many frames, waiting longer while the tracker is unsure."""

    def __init__(self) -> None:
        self._waited = 0

    def due(self, interval: int, allowed: bool) -> bool:
        """Count one frame, and say whether to learn from it."""
        self._waited += 1
        if allowed and self._waited >= interval:
            self._waited = 0
        return self._waited == 0

    def frames_left(self, interval: int) -> int:
        """Return how many frames after the one just counted the stage learns, at the earliest."""
        return max(interval - self._waited, 1) if self._waited else 0


class RunningMean:
    """What a signal has lately been on the target, so that it can be judged relative to that."""

    def __init__(self, guess: float) -> None:
        self._level = guess
        self._count = 2  # The guess counts as two frames.

    @property
    def level(self) -> float:
        """The usual value; never so small that noise on a blank target would look like a match."""
        return max(self._level, 1e-2)

    def follow(self, value: float, rate: float) -> None:
        """Average the first frames, and then forget at ``rate``."""
        self._count += 1
        self._level += max(rate, 1 / self._count) * (value - self._level)
