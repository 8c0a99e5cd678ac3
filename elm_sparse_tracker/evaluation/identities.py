"""Score several targets against MOTChallenge ground truth as TrackEval does."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from elm_sparse_tracker import libraries
from elm_sparse_tracker.core.boxes import coverage, overlaps
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.evaluation.playback import Detections, Playback
from elm_sparse_tracker.evaluation.runs import Job
from elm_sparse_tracker.io.boxes import doubt_about, is_box
from elm_sparse_tracker.io.mot import MotFile
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.tracks.association import assign
from elm_sparse_tracker.tracks.detection import Detection

Boxes = Mapping[int, Mapping[str, Box]]
"""Boxes by the index of their frame, and then by id."""

_MATCH_IOU = 0.5 - np.finfo(float).eps
_PEDESTRIAN, _MOT_CLASSES = '1', {str(number) for number in range(1, 14)}
_DISTRACTORS = {'2', '7', '8', '12'}  # a rider, a static person, a distractor, a reflection
_MOT20_DISTRACTOR = '6'  # a vehicle without a motor


@dataclass(frozen=True)
class IdentityScores:
    """The figures of one run, under their names in the JSON."""

    idf1: float
    hota: float
    mota: float
    id_switches: float


@dataclass(frozen=True)
class IdentityRun:
    """A finished job, with a value for each of IDENTITY_FIGURES."""

    job: Job
    figures: dict[str, float]
    warnings: list[str]


def run_identity_job(job: Job) -> IdentityRun:
    """Track through the frames that can be scored, and score the result."""
    assert job.detections is not None
    recording, truth = job.recording, read_identities(job.recording)
    last, is_sparse = max(truth), _stride(truth) > 1
    playback = Playback(job.spec, job.seed, replace(job.detections.settings, threads=1))
    boxes, classes = {}, set()
    with open_source(recording.path, recording.topic) as source:
        playback.add_detections(job.detections, source)
        for frame in playback.play(source.frames(recording.frame_range), recording.roi):
            boxes[frame.index] = {it.id: it.estimate.box for it in playback.manager.in_sight}
            classes |= {it.class_id for it in playback.manager.in_sight}
            if is_sparse and frame.index >= last:
                break
    warnings = [recording.roi and doubt_about(recording.roi, frame.image.shape)]
    if len(classes) > 1 and not job.detections.settings.classes:
        warnings.append(f'{", ".join(sorted(classes))} were all scored; --classes chooses')
    if frame.index > last or last >= source.frame_count:
        warnings.append(
            f'{truth.path} ends at frame {last + 1}, and the recording at {source.frame_count}. '
            'Frames without rows count as empty; --end leaves them out'
        )
    if _has_mot_classes(truth) and _scored_classes(truth) != {_PEDESTRIAN}:
        warnings.append(f"{truth.path} has MOTChallenge's classes, so only class 1 is scored")
    scores = score(truth, boxes, is_mot20='MOT20' in str(truth.path.absolute()))
    texts = [*source.warnings, *playback.warnings, *filter(None, warnings)]
    return IdentityRun(job, vars(scores) | {'milliseconds': playback.milliseconds}, texts)


def read_identities(recording: Recording) -> MotFile:
    """Read a recording's ground truth. Raises ValueError if it cannot be scored."""
    libraries.require('motrics', '0.3', 'scoring several targets')
    if (path := recording.truth_file()) is None:
        raise ValueError(f'{recording.path}: give a MOTChallenge file of ground truth with --truth')
    truth = MotFile(path, recording.truth_origin)
    for index, rows in truth.items():
        ids = [row.id for row in rows if row.score]
        if not all(ids) or len(set(ids)) < len(ids):
            raise ValueError(f'{path}: frame {index + 1} has a missing or repeated id')
        if not all(is_box(row.box) for row in rows):
            raise ValueError(f'{path}: frame {index + 1} has a box that is empty or not finite')
    return truth


def score(truth: Detections, boxes: Boxes, is_mot20: bool = False) -> IdentityScores:
    """Score the tracked frames, or raise ValueError if none of them is annotated.

    In `truth`, a row's score is its flag. A frame without rows is empty, but if only every nth
    frame is annotated, only those count.
    """
    import motrics

    stride, annotated = _stride(truth), sorted(truth)
    if stride > 1:
        grid = range(annotated[len(annotated) // 2] % stride, annotated[-1], stride)
        boxes = {n: boxes[n] for n in boxes if n in truth or (n > annotated[0] and n in grid)}
    if not any(index in truth for index in boxes):
        raise ValueError('none of the chosen frames has ground truth')
    distractors = None
    if _has_mot_classes(truth):
        distractors = _DISTRACTORS | {_MOT20_DISTRACTOR} if is_mot20 else _DISTRACTORS
    frames = [_counted(truth.get(index, []), boxes[index], distractors) for index in sorted(boxes)]
    sides = (motrics.Frames(*_columns(side)) for side in zip(*frames, strict=True))
    result = motrics.evaluate(*sides, box_format='xywh')
    return IdentityScores(result.identity.idf1, result.hota.hota, *_clear_mot(frames))


def _clear_mot(frames: Sequence[tuple[dict[str, Box], dict[str, Box]]]) -> tuple[float, int]:
    """Return MOTA and the number of id switches.

    As in TrackEval, only the matches of the previous frame are preferred. motrics counts otherwise.
    """
    latest: dict[str, str] = {}
    previous: dict[str, str] = {}
    matched = switches = 0
    for true, found in filter(all, frames):
        shared = overlaps(list(true.values()), list(found.values()))
        continues = np.array([[previous.get(name) == other for other in found] for name in true])
        pairs = assign((shared + 1000 * continues) * (shared >= _MATCH_IOU))
        previous = {list(true)[row]: list(found)[column] for row, column in pairs}
        switches += sum(latest.get(name, other) != other for name, other in previous.items())
        latest, matched = latest | previous, matched + len(previous)
    true_count, found_count = (sum(map(len, side)) for side in zip(*frames, strict=True))
    return (2 * matched - found_count - switches) / max(true_count, 1), switches


def _stride(truth: Detections) -> int:
    """Return n if every nth frame is annotated. The first and the last may be added to those."""
    steps = np.diff(sorted(truth)).tolist()
    return math.gcd(*(steps[1:-1] if len(steps) > 5 else steps)) or 1


def _scored_classes(truth: Detections) -> set[str]:
    return {row.class_id for rows in truth.values() for row in rows if row.score}


def _has_mot_classes(truth: Detections) -> bool:
    return _PEDESTRIAN in (classes := _scored_classes(truth)) and classes <= _MOT_CLASSES


def _counted(
    rows: Sequence[Detection], found: Mapping[str, Box], distractors: Collection[str] | None
) -> tuple[dict[str, Box], dict[str, Box]]:
    """Return one frame's true and tracked boxes that count.

    A tracked box does not count if it matches a distractor or, in a file without MOTChallenge's
    classes, a row with flag 0. Nor does one that matches no row and lies mostly inside a row with
    flag 0, which is TrackEval's rule for the ignored regions of KITTI and BDD100K.
    """
    regions = [row.box for row in rows if not row.score]
    excused = [not row.score for row in rows]
    scored = [row for row in rows if row.score]
    if distractors is not None:
        others = _MOT_CLASSES - {_PEDESTRIAN}
        regions = [row.box for row in rows if not row.score and row.class_id not in others]
        excused = [row.class_id in distractors for row in rows]
        scored = [row for row in scored if row.class_id == _PEDESTRIAN]
    shared = overlaps(list(found.values()), [row.box for row in rows])
    matches = dict(assign(shared * (shared >= _MATCH_IOU)))
    kept = {
        name: box
        for place, (name, box) in enumerate(found.items())
        if not (excused[matches[place]] if place in matches else _is_inside(box, regions))
    }
    return {row.id: row.box for row in scored}, kept


def _is_inside(box: Box, regions: Sequence[Box]) -> bool:
    return any(coverage(box, region) > 1 / 2 for region in regions)


def _columns(frames: Sequence[dict[str, Box]]) -> tuple[list[list[int]], list[list[Box]]]:
    """Return each frame's ids, as numbers, and its boxes."""
    numbers: dict[str, int] = {}
    ids = [[numbers.setdefault(name, len(numbers)) for name in frame] for frame in frames]
    return ids, [list(frame.values()) for frame in frames]
