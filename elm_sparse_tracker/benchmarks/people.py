"""Follow each person of an annotated crowd alone, and count how often they are swapped."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.evaluation import metrics
from elm_sparse_tracker.io.mot import read_mot

CLEAR_OVERLAP = 0.1
"""A run starts where the person overlaps nobody else by this much."""
LEAST_SECONDS = 3
"""The person must stay for this long. The run goes on for as long after they have left."""
OFF_OVERLAP = 0.2
SWAP_SECONDS = 1


class Person(NamedTuple):
    """One run in a crowd, from ``start`` to before ``end``, as indices of frames."""

    column: int
    start: int
    end: int


class Swaps(NamedTuple):
    """How one run went."""

    swapped: bool
    on_another: float
    held: float


def read_crowd(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return a MOTChallenge file's boxes (frames, people, 4) and flags (frames, people).

    A box is NaN in a frame that is not annotated, and 0 where the person is absent.
    """
    rows = read_mot(path)
    names = sorted({it.id for boxes in rows.values() for it in boxes})
    truth = np.full((max(rows) + 1, len(names), 5), np.nan)
    for index, boxes in rows.items():
        truth[index] = 0
        for it in boxes:
            truth[index, names.index(it.id)] = *it.box, it.score
    return truth[..., :4], truth[..., 4] > 0


def people_in(
    truth: np.ndarray, counts: np.ndarray, shape: tuple[int, ...], fps: float
) -> list[Person]:
    """Start each person in the first frame in which they are whole and clear of the others."""
    people, stay = [], round(LEAST_SECONDS * fps)
    for column in range(truth.shape[1]):
        seen = np.flatnonzero(counts[:, column])
        for index in seen[seen <= seen.max(initial=0) - stay]:
            box, others = truth[index, column], np.delete(truth[index], column, axis=0)
            whole = (box[:2] >= 0).all() and (box[:2] + box[2:] <= shape[1::-1]).all()
            if whole and not (metrics.overlap(box, others) >= CLEAR_OVERLAP).any():
                people.append(Person(column, int(index), min(int(seen[-1]) + stay, len(truth))))
                break
    return people


def score_person(
    boxes: np.ndarray, lost: np.ndarray, truth: np.ndarray, column: int, fps: float
) -> Swaps:
    """Score a run's boxes (N, 4) and flags (N,) against the same frames' truth (N, people, 4)."""
    shared = metrics.overlap(boxes[:, None], truth)
    own, annotated = shared[:, column], ~np.isnan(shared).all(axis=1)
    on_someone = (np.delete(shared, column, axis=1) >= metrics.HELD_OVERLAP).any(axis=1)
    on_another = metrics.share((~lost & ~(own >= OFF_OVERLAP) & on_someone)[annotated])
    present = truth[:, column, 2] > 0
    held = metrics.trust(np.where(present, own, np.nan), lost, ~present).held
    return Swaps(bool(on_another * len(boxes) >= SWAP_SECONDS * fps), on_another, held)
