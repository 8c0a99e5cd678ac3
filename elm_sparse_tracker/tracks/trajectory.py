"""A track's states over time, so that a late box can be applied in the frame of its stamp."""

import bisect

from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.tracks.state import State


class Trajectory:
    """One state for each frame that the track was followed in. Times are those of the history."""

    def __init__(self, first: State) -> None:
        self._states = [first]

    @property
    def latest(self) -> State:
        """The last state."""
        return self._states[-1]

    def at(self, time: float) -> State:
        """Return the state nearest to a time."""
        later = self._index(time)
        nearest = self._states[max(later - 1, 0) : later + 1]
        return min(reversed(nearest), key=lambda state: abs(state.time - time))

    def since(self, time: float) -> list[State]:
        """Return the state nearest to a time, and the later ones."""
        return self._states[self._index(self.at(time).time) :]

    def scene_shift(self, time: float, place: complex) -> complex:
        """Return how far the camera has moved the scene at a place since a time."""
        shift = 0j
        for state in self.since(time)[1:]:
            shift += state.camera.at(place + shift)
        return shift

    def record(self, state: State) -> None:
        """Make a state the latest, in the place of any of the same or a later time."""
        self._states[self._index(state.time) :] = [state]

    def move_since(self, time: float, offset: complex, scale: Array) -> None:
        """Move the boxes since a time by `offset`, and multiply their sides by `scale` (2,)."""
        moved = [state.moved(offset, scale) for state in self.since(time)]
        self._states[-len(moved) :] = moved

    def forget_before(self, time: float) -> None:
        """Drop the states that neither that time nor a later one needs."""
        del self._states[: max(self._index(time) - 1, 0)]

    def _index(self, time: float) -> int:
        return bisect.bisect_left(self._states, time, key=lambda state: state.time)
