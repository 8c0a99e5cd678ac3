"""Score several targets against MOTChallenge ground truth: IDF1, HOTA and id switches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from elm_sparse_tracker import libraries
from elm_sparse_tracker.core.boxes import overlaps
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.evaluation.playback import Playback
from elm_sparse_tracker.evaluation.tracker_specs import TrackerSpec
from elm_sparse_tracker.io.boxes import is_box
from elm_sparse_tracker.io.mot import read_mot
from elm_sparse_tracker.io.recordings import Recording
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.tracks.association import assign
from elm_sparse_tracker.tracks.detection import Detection
from elm_sparse_tracker.tracks.settings import TrackSettings

Boxes = Mapping[int, Mapping[str, Box]]
"""Boxes by the index of their frame, and then by id."""
Truth = Mapping[int, Sequence[Detection]]
"""A MOTChallenge annotation. A row whose score, the flag, is 0 counts neither way."""

_LEAST_OVERLAP = 0.5


@dataclass(frozen=True)
class IdentityScores:
    """The figures of one run, under their names in the JSON."""

    idf1: float
    hota: float
    mota: float
    id_switches: float


@dataclass(frozen=True)
class IdentityJob:
    """One run behind a detector. Of a file's detections, only those in `frames` may be used."""

    recording: Recording
    detections: str
    spec: TrackerSpec
    seed: int
    settings: TrackSettings
    frames: range | None = None

    def __str__(self) -> str:
        return f'{self.spec.name} on {self.recording.name}'


@dataclass(frozen=True)
class IdentityRun:
    """A finished job."""

    job: IdentityJob
    scores: IdentityScores
    milliseconds: float
    """CPU time for a frame."""
    warnings: list[str]


def run_identity_job(job: IdentityJob) -> IdentityRun:
    """Track as far as the ground truth goes, and score the result."""
    recording, truth = job.recording, read_identities(job.recording)
    last = max(truth)
    playback = Playback(job.spec, job.seed, replace(job.settings, threads=1))
    boxes = {}
    with open_source(recording.path, recording.topic) as source:
        playback.read_detections(job.detections, source, with_marks=False)
        if job.frames is not None:
            found = playback.detections
            playback.detections = {index: found[index] for index in found if index in job.frames}
        for frame in playback.play(source.frames(recording.frame_range), recording.roi):
            boxes[frame.index] = {it.id: it.estimate.box for it in playback.manager.in_sight}
            if frame.index >= last:
                break
    milliseconds = 1000 * playback.seconds / max(len(boxes) - 1, 1)
    return IdentityRun(job, score(truth, boxes), milliseconds, source.warnings + playback.warnings)


def read_identities(recording: Recording) -> Truth:
    """Read a recording's ground truth, and check that it can be scored."""
    libraries.require('motrics', '0.3', 'scoring several targets')
    path = recording.truth_file()
    if path is None:
        raise ValueError(f'{recording.path}: give a MOTChallenge file of ground truth with --truth')
    truth = read_mot(path)
    for index, rows in truth.items():
        ids = [row.id for row in rows if row.score]
        if not all(ids) or len(set(ids)) < len(ids):
            raise ValueError(f'{path}: frame {index + 1} has a missing or repeated id')
        if not all(is_box(row.box) for row in rows):
            raise ValueError(f'{path}: frame {index + 1} has a box that is empty or not finite')
    return truth


def score(truth: Truth, boxes: Boxes) -> IdentityScores:
    """Score the frames that were both annotated and tracked."""
    import motrics

    frames = sorted(truth.keys() & boxes.keys())
    if not frames:
        raise ValueError('none of the chosen frames has ground truth')
    true = [{row.id: row.box for row in truth[index] if row.score} for index in frames]
    found = [_without_ignored(boxes[index], truth[index]) for index in frames]
    sides = (motrics.Frames(*_columns(side)) for side in (true, found))
    result = motrics.evaluate(*sides, box_format='xywh')
    return IdentityScores(
        result.identity.idf1, result.hota.hota, result.clear.mota, result.clear.num_switches
    )


def _without_ignored(found: Mapping[str, Box], rows: Sequence[Detection]) -> dict[str, Box]:
    shared = overlaps(list(found.values()), [row.box for row in rows])
    pairs = assign(shared * (shared >= _LEAST_OVERLAP))
    ignored = {place for place, row in pairs if not rows[row].score}
    return {name: box for place, (name, box) in enumerate(found.items()) if place not in ignored}


def _columns(frames: list[dict[str, Box]]) -> tuple[list[list[int]], list[list[Box]]]:
    """Return each frame's ids, as numbers, and its boxes."""
    numbers: dict[str, int] = {}
    ids = [[numbers.setdefault(name, len(numbers)) for name in frame] for frame in frames]
    return ids, [list(frame.values()) for frame in frames]
