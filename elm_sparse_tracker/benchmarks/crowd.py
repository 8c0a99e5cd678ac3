"""`benchmark crowd`: compare identities with trackers that only match a detector's boxes."""

import argparse
import itertools
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from elm_sparse_tracker.cli import tracker_options
from elm_sparse_tracker.cli.options import add_repetition, count
from elm_sparse_tracker.cli.several_targets import COLUMNS, score_rows, tracker_means
from elm_sparse_tracker.cli.terminal import conclude
from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.evaluation.identities import Boxes, read_identities, run_identity_job, score
from elm_sparse_tracker.evaluation.parallel import run_all
from elm_sparse_tracker.evaluation.playback import Detections, every_nth
from elm_sparse_tracker.evaluation.runs import plan
from elm_sparse_tracker.evaluation.tables import markdown
from elm_sparse_tracker.io.mot import read_mot
from elm_sparse_tracker.io.recordings import Recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument('path', type=Path, help='a recording')
    parser.add_argument('--truth', metavar='FILE', help='MOTChallenge ground truth')
    text = 'use the detections of every Nth frame (default: 1 5)'
    parser.add_argument('--every', type=count, nargs='+', default=[1, 5], metavar='N', help=text)
    tracker_options.add_single(parser)
    tracker_options.add_targets(parser)
    add_repetition(parser)


def run(arguments: argparse.Namespace) -> int:
    """Score identities beside norfair and ByteTrack, as detections get rarer."""
    if arguments.detections is None:
        raise ValueError("give a MOTChallenge file of a detector's boxes with --detections")
    recording = Recording(arguments.path, truth=arguments.truth)
    choice = tracker_options.read(arguments).for_every_target()
    assert choice.detections is not None
    truth, detections = read_identities(recording), read_mot(Path(arguments.detections))
    rows, warnings, errors = [], [], []
    for period in arguments.every:
        given = replace(choice.detections, period=period)
        jobs = plan([recording], choice.specs, choice.seeds, detections=given)
        outcome = run_all(run_identity_job, jobs, arguments.jobs)
        if outcome.interrupted:
            break
        warnings += [text for each in outcome.results for text in each.warnings]
        errors += outcome.errors()
        means = tracker_means(outcome.results)
        for name, (sweep, package) in _PEERS.items():
            if find_spec(package):
                runs = sweep(every_nth(detections, period), range(max(truth) + 1), period)
                best = max((score(truth, boxes) for boxes in runs), key=lambda it: it.idf1)
                means[f'{name}, best of a sweep'] = vars(best)
            else:
                warnings.append(f'{name} was left out; it is in the package {package}')
        rows += [[str(period), *row] for row in score_rows(means)]
    print(markdown(['detections every', 'tracker', *COLUMNS], rows, labels=2))
    return conclude(dict.fromkeys(warnings), errors, outcome.interrupted)


def _norfair(detections: Detections, frames: range, period: int) -> Iterator[Boxes]:
    import norfair

    sweep = itertools.product((0.7, 0.9), ((2, 1), (4, 2), (8, 4), (15, 4)), (0, 0.9))
    for distance, (patience, delay), least_score in sweep:
        tracker = norfair.Tracker('iou', distance, patience * period, delay * period)
        boxes = {}
        for index in frames:
            found = [it for it in detections.get(index, []) if it.score >= least_score]
            tracked = tracker.update([norfair.Detection(_corners(it.box)) for it in found], period)
            boxes[index] = {str(it.id): _box(it.estimate) for it in tracked}
        yield boxes


def _bytetrack(detections: Detections, frames: range, period: int) -> Iterator[Boxes]:
    """It has boxes only where the detector ran, so they are extrapolated in between."""
    import supervision
    import trackers

    for patience, least_score, delay in itertools.product((10, 30), (0.7, 0.9), (1, 2, 3)):
        tracker = trackers.ByteTrackTracker(
            lost_track_buffer=patience,
            track_activation_threshold=least_score,
            minimum_consecutive_frames=delay,
        )
        boxes: dict[int, dict[str, Box]] = {}
        last: dict[str, np.ndarray] = {}
        earlier, since = last, 0
        for index in frames:
            if found := detections.get(index):
                corners = np.array([_corners(it.box).ravel() for it in found])
                scores = np.array([it.score for it in found])
                tracked = tracker.update(supervision.Detections(corners, confidence=scores))
                pairs = zip(tracked.tracker_id, tracked.xyxy, strict=True)
                earlier, last = last, {str(name): xyxy for name, xyxy in pairs if name >= 0}
                since = index
            boxes[index] = {}
            for name, corners in last.items():
                move = (corners - earlier.get(name, corners)).reshape(2, 2).mean(axis=0)
                boxes[index][name] = _box(corners.reshape(2, 2) + move * (index - since) / period)
        yield boxes


def _corners(box: Box) -> np.ndarray:
    x, y, width, height = box
    return np.array([[x, y], [x + width, y + height]])


def _box(corners: np.ndarray) -> Box:
    (left, top), (right, bottom) = corners.tolist()
    return left, top, right - left, bottom - top


_PEERS = {'norfair': (_norfair, 'norfair'), 'ByteTrack': (_bytetrack, 'trackers')}
"""For each peer, what yields its boxes under each setting of a sweep, and its package."""
