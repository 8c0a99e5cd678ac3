"""Estimate, for each frame of a run, the probability that the tracker is not on its target.

Ground truth decides where there is some. Elsewhere each sign of trouble gives a probability, and
the signs count as independent: doubt = 1 - prod(1 - p). A sign that cannot tell which of two boxes
is wrong gives at most one half. No constant here is fitted to videos.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from elm_sparse_tracker import Estimate, Tracker, TrackerConfig
from elm_sparse_tracker.core.arrays import clamp
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.evaluation.metrics import FALSE_OVERLAP, HELD_OVERLAP, overlap
from elm_sparse_tracker.io.frame import Frame

WINDOW_FRAMES = 100
WINDOW_BYTES = 256 * 2**20
"""The largest window of frames that is kept in memory for one backward pass."""

_EVEN_CHANCE = 0.5
_SAME_OBJECT_OVERLAP = 0.5
_UNKNOWN_RIVALRY = 1.0
_PASSES_DISAGREE = 'the backward pass disagrees'


class Observation(NamedTuple):
    """A frame, the tracker's estimate for it, and its ground truth if that may be used."""

    frame: Frame
    estimate: Estimate
    rivalry: float = 0.0
    """The height of the second peak in the response map, as a share of the target's."""
    truth: Box | None = None
    absent: bool = False


class Assessment(NamedTuple):
    """The doubt about one frame."""

    observation: Observation
    doubt: float
    own_doubt: float
    """The doubt without what is carried over from other frames. Moments are chosen by it."""
    reason: str
    reference: Box | None = None
    """The true box, or else that of the backward pass."""
    checked: bool = False
    """Whether ground truth decided."""
    frames: int = 1
    """The number of frames that `own_doubt` applies to."""


def assess(observations: Iterable[Observation], seed: int = 0) -> Iterator[Assessment]:
    """Yield an assessment for each observation in turn, up to a window of frames late."""
    observations = iter(observations)
    anchor = next(observations)  # the last frame, before the window, that showed the target
    yield Assessment(anchor, 0.0, 0.0, '', anchor.truth)
    window: list[Observation] = []
    earlier_doubt = 0.0
    for observation in observations:
        window.append(observation)
        size = len(window) * observation.frame.image.nbytes
        if observation.truth or observation.absent:
            yield from _by_truth(window)
            earlier_doubt = 0.0
        elif len(window) == WINDOW_FRAMES or size >= WINDOW_BYTES:
            assessments, earlier_doubt = _by_signs(anchor, window, earlier_doubt, seed)
            yield from assessments
        else:
            continue
        anchor = next((each for each in reversed(window) if each.estimate.measured), anchor)
        window = []
    yield from _by_signs(anchor, window, earlier_doubt, seed)[0]


def _by_truth(window: Sequence[Observation]) -> Iterator[Assessment]:
    """Give the frames since the previous annotation the doubt of the last, annotated one."""
    last = window[-1]
    if last.truth is None:
        reason = '' if last.estimate.lost else 'tracks an absent target'
    elif last.estimate.lost:
        reason = 'lost'
    else:
        reason = '' if overlap(last.estimate.box, last.truth) >= HELD_OVERLAP else 'off the target'
    doubt = float(bool(reason))
    yield from (Assessment(each, doubt, 0.0, '', checked=True) for each in window[:-1])
    yield Assessment(last, doubt, doubt, reason, last.truth, True, len(window))


def _by_signs(
    anchor: Observation, window: Sequence[Observation], earlier_doubt: float, seed: int
) -> tuple[list[Assessment], float]:
    """Assess a window without ground truth, and return the doubt to carry into the next.

    A tracker that has switched to another object soon scores high again. So if the backward pass
    does not end on the anchor's box, that doubt stays for the rest of the run.
    """
    backward = _backward_pass([anchor, *window], seed)
    assessments, previous = [], anchor.estimate
    end_mismatch = _disagreement(anchor.estimate, backward.get(0)) if backward else 0.0
    disagreements = [
        _disagreement(each.estimate, backward.get(place)) if each.estimate.measured else 0.0
        for place, each in enumerate(window, 1)
    ]
    divergences = _divergences(disagreements)
    for place, (observation, disagreement) in enumerate(zip(window, disagreements, strict=True)):
        estimate = observation.estimate
        if estimate.measured:
            rivalry = 0.0 if observation.rivalry == _UNKNOWN_RIVALRY else observation.rivalry
            step = math.dist(estimate.center, previous.center) / max(*previous.size, 1)
            chances = {
                'low score': 1 - estimate.score,
                'a look-alike is near': _EVEN_CHANCE * _ramp(rivalry, 0.5, 1),
                'the box jumps': _EVEN_CHANCE * _ramp(step, 0.5, 1),
                _PASSES_DISAGREE: disagreement if place in divergences else 0.0,
            }
            previous = estimate
        else:
            chances = {'lost': 1.0} if estimate.lost else {'not seen': _EVEN_CHANCE}
        own = 1 - math.prod(1 - chance for chance in chances.values())
        # Before the passes diverge, their disagreement counts. After that, the final one does.
        carried = 1 - max(earlier_doubt, end_mismatch - disagreement)
        doubt = 1 - (1 - own) * carried * (1 if place in divergences else 1 - disagreement)
        reason = max(chances, key=chances.__getitem__)
        frames = divergences[place] if reason == _PASSES_DISAGREE else 1
        other = backward.get(place + 1)
        assessments.append(Assessment(observation, doubt, own, reason, other, False, frames))
    return assessments, max(earlier_doubt, end_mismatch)


def _divergences(disagreements: Sequence[float]) -> dict[int, int]:
    """Return the places where the two passes diverge, each with the number of affected frames.

    The backward pass runs from the end, so that is the last of the frames that disagree most.
    """
    groups = itertools.groupby(range(len(disagreements)), lambda place: disagreements[place] > 0)
    stretches = (list(places) for disagree, places in groups if disagree)
    return {max(places[::-1], key=disagreements.__getitem__): len(places) for places in stretches}


def _backward_pass(window: Sequence[Observation], seed: int) -> dict[int, Box]:
    """Start `default` afresh on the last box that was seen, and return its boxes by place."""
    last = max((place for place, each in enumerate(window) if each.estimate.measured), default=0)
    if last == 0:
        return {}
    tracker = Tracker(TrackerConfig.preset(seed=seed))
    try:
        tracker.init(window[last].frame.image, window[last].estimate.box)
    except ValueError:  # the box lies outside the image, where nothing can agree with it
        return dict.fromkeys(range(last + 1), (0.0, 0.0, 0.0, 0.0))
    return {place: tracker.update(window[place].frame.image).box for place in reversed(range(last))}


def _disagreement(estimate: Estimate, backward: Box | None) -> float:
    shared = 1.0 if backward is None else float(overlap(estimate.box, backward))
    return _EVEN_CHANCE * _ramp(shared, _SAME_OBJECT_OVERLAP, FALSE_OVERLAP)


def _ramp(value: float, zero_at: float, one_at: float) -> float:
    return clamp((value - zero_at) / (one_at - zero_at), 0.0, 1.0)
