"""Which object an operator means by a pixel."""

from elm_sparse_tracker.tracks.state import State
from elm_sparse_tracker.tracks.track import Track


def track_under(pixel: complex, states: dict[Track, State]) -> Track | None:
    """Return the confirmed track around a pixel, x + iy, whose centre is nearest and not hidden.

    An object hides those of its class that lie behind the middle of its width. The rest of its box
    is often background.
    """

    def covers(track: Track, share: float = 1) -> bool:
        offset, (width, height) = pixel - states[track].place, states[track].estimate.size
        return abs(offset.real) <= share * width / 2 and abs(offset.imag) <= height / 2

    def is_hidden(track: Track) -> bool:
        alike = (it for it in around if it.class_id == track.class_id)
        in_front = (it for it in alike if states[it].bottom > states[track].bottom)
        return any(covers(it, it.settings.solid_share) for it in in_front)

    around = [track for track in states if track.confirmed and covers(track)]
    shown = (track for track in around if not is_hidden(track))
    return min(shown, key=lambda it: abs(pixel - states[it].place), default=None)
