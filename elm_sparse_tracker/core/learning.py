"""When a part that learns takes its next step."""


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
