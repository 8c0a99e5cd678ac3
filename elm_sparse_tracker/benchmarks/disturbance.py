"""Measure the overlap that a sudden change of the whole picture costs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from elm_sparse_tracker.core.frames import to_bgr
from elm_sparse_tracker.evaluation import metrics
from elm_sparse_tracker.evaluation.results import group_by, mean
from elm_sparse_tracker.evaluation.runs import Job
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.io.clips import open_clip

STEP_FRAME = 20
BASELINES = {'exposure': 'plain', 'colour': 'plain', 'hot object': '16-bit', 'zoom': 'plain'}
"""Each disturbance, and the undisturbed view that it is compared with."""

_VIEWS = (*dict.fromkeys(BASELINES.values()), *BASELINES)
_GAINS = {'exposure': (0.5, 0.5, 0.5), 'colour': (0.6, 1.0, 1.4)}
_THERMAL_OFFSET, _THERMAL_GAIN = 7000, 8
_HOT_SHARE, _HOT_LEVEL = 0.04, 60000
_ZOOM = 2


class Trial(NamedTuple):
    """One run under one disturbance, scored from the step on."""

    tracker: str
    sequence: str
    kind: str
    figures: tuple[float, float, float, float]
    """The mean overlap without and with it, and the shares of false boxes and of held frames."""


def disturb(view: str, image: np.ndarray, aim: np.ndarray | None) -> np.ndarray:
    """Render a BGR image. `aim` is the target's centre at the step, and None before the step."""
    height, width = image.shape[:2]
    if view in ('16-bit', 'hot object'):
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.uint16)
        image = grey * _THERMAL_GAIN + _THERMAL_OFFSET
    if aim is None:
        return image
    if view in _GAINS:
        return cv2.transform(image, np.diag(_GAINS[view]))
    if view == 'zoom':
        # OpenCV puts a pixel's centre at whole numbers, and boxes put it at halves.
        matrix = cv2.getRotationMatrix2D((aim - 0.5).tolist(), 0, _ZOOM)
        return cv2.warpAffine(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    if view == 'hot object':  # in the corner farthest from the target
        side = math.ceil(math.sqrt(_HOT_SHARE * width * height))
        left, top = np.where(aim > (width / 2, height / 2), 0, (width - side, height - side))
        image[top : top + side, left : left + side] = _HOT_LEVEL
    return image


def zoomed(box: np.ndarray, aim: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Return where the zoom puts a box; NaN if its centre is then out of view."""
    moved = np.append(aim + _ZOOM * (box[:2] - aim), _ZOOM * box[2:])
    middle = metrics.center(moved)
    return moved if ((middle >= 0) & (middle < size)).all() else np.full(4, math.nan)


def run_disturbances(job: Job) -> list[Trial]:
    """Run a tracker on each view of a video, side by side, holding one frame at a time."""
    trackers = {view: job.spec.create(job.seed) for view in _VIEWS}
    rows: dict[str, list[tuple[float, bool]]] = {view: [] for view in _VIEWS}
    with open_clip(job.recording) as clip:
        latest, aim = clip.box, None
        for place, frame in enumerate(clip):
            image = to_bgr(frame.image)
            known = clip.truth.box_at(frame) if clip.truth else None
            latest = known or latest
            aim = metrics.center(latest) if place == STEP_FRAME else aim
            for view, tracker in trackers.items():
                shown = disturb(view, image, aim)
                if place == 0:
                    tracker.init(shown, clip.box, frame.seconds)
                    continue
                estimate = tracker.update(shown, frame.seconds)
                if aim is not None and known:
                    truth = np.array(known)
                    truth = zoomed(truth, aim, image.shape[1::-1]) if view == 'zoom' else truth
                    rows[view].append((float(metrics.overlap(estimate.box, truth)), estimate.lost))
    if not rows['plain']:
        raise ValueError(f'disturbances need ground truth after frame {STEP_FRAME}')
    return [_trial(job, kind, rows[baseline], rows[kind]) for kind, baseline in BASELINES.items()]


def _trial(job: Job, kind: str, baseline: list, disturbed: list) -> Trial:
    before, (after, lost) = np.transpose(baseline)[0], np.transpose(disturbed)
    in_view = ~np.isnan(after)
    before, after, published = before[in_view], after[in_view], lost[in_view] == 0
    false_boxes = metrics.share(published & (after < metrics.FALSE_OVERLAP))
    held = metrics.share(published & (after >= metrics.HELD_OVERLAP))
    figures = mean(before), mean(after), false_boxes, held
    return Trial(job.spec.name, job.recording.name, kind, figures)


def table(trials: Sequence[Trial], labels: list[str]) -> str:
    """Show the means of the trials that agree in the fields `labels`."""
    rows = []
    groups = group_by(trials, lambda trial: tuple(getattr(trial, label) for label in labels))
    for names, group in groups.items():
        before, after, false_boxes, held = map(mean, np.transpose([it.figures for it in group]))
        overlaps = map(figure, (before, after, before - after))
        rows.append([*names, *overlaps, figure(false_boxes, '.1%'), figure(held, '.1%')])
    titles = ['undisturbed', 'disturbed', 'overlap lost', 'false boxes', 'held']
    return markdown([*labels, *titles], rows, len(labels))
