"""`benchmark fit`: fit a preset's judges and outline model on the tracker's own runs.

A judge changes the runs that it is fitted on, so each round adds the runs of the last one's models
(DAgger). Each video is run with a model that was fitted without it.
"""

import argparse

import numpy as np

from elm_sparse_tracker.benchmarks import losses, suites
from elm_sparse_tracker.benchmarks.samples import Samples, record
from elm_sparse_tracker.benchmarks.videos import FOLDS
from elm_sparse_tracker.cli.options import count
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.decision.fitted import CONFIRMATION_INPUTS, Fitted, Model, fitted_for

_SUPPORTING = {
    *('relative_confidence', 'first', 'as_target', 'fit', 'colour_contrast', 'edge_contrast'),
    *('marked_stripes', 'moving', 'network', 'network_overlap', 'classifier'),
}
"""These cues may only raise the score, and all others only lower it."""

_JUDGE_RIDGE, _CONFIRMATION_RIDGE, _SIDES_RIDGE = 0.03, 5e-3, 2e-3
"""A stronger ridge on the confirmation would never take back a sure find that stands still."""
_LEAST_STRANGER_WEIGHT = 2
"""The videos seldom show a neighbour of a target that left, and the fit would underrate that."""
_JUDGE_BIAS = 0.7
"""Wrong frames have extra weight in the fit. Adding this to the log odds calibrates the score."""
_SIDE_NODES = 8
_MOST_SHAPE_SAMPLES = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    suites.add_arguments(parser, seeds=1)
    parser.add_argument('--rounds', type=count, default=3, metavar='N', help='(%(default)s)')


def run(arguments: argparse.Namespace) -> int:
    """Fit the judge, and write all.json and each fold's model into the folder --models."""
    if (models := arguments.models) is None:
        raise ValueError('name the folder to write to with --models')
    models.mkdir(parents=True, exist_ok=True)
    parts: list[Samples] = []
    for round_ in range(arguments.rounds):
        seeds = range(round_ * arguments.seeds, (round_ + 1) * arguments.seeds)
        jobs = suites.plan(arguments, seeds, models if round_ else None)
        parts += suites.run_every(record, jobs, arguments)
        samples, values = Samples.joined(parts), jobs[0].configs[0].values()
        cues = fitted_for(str(values['presence.model']), values['stages.network'] != 'none').cues
        for fold in range(FOLDS):
            others = samples.where(samples.folds != fold)
            suites.fold_file(models, fold).write_text(fit(others, cues).to_json())
        (models / 'all.json').write_text(fit(samples, cues).to_json())
    return 0


def fit(samples: Samples, cues: list[str]) -> Fitted:
    """Fit the four models."""
    signs = np.array([1 if it in _SUPPORTING else -1 for it in cues] * 2)
    judge = _judge(samples.where(samples.is_new == 0), signs)
    judge.layers[0][-1] += _JUDGE_BIAS
    redetection = _judge(samples.where(samples.is_new > 0), signs)
    asked = samples.where(np.isfinite(samples.standings[:, 0]))
    standings = np.hstack([redetection(asked.features), asked.standings])
    rising = np.ones(standings.shape[1])
    confirmation = _judge(asked._replace(features=standings), rising, _CONFIRMATION_RIDGE)
    stranger = confirmation.layers[0][CONFIRMATION_INPUTS]
    stranger[:] = stranger.clip(_LEAST_STRANGER_WEIGHT)
    right = np.flatnonzero(samples.right)
    right_samples = samples.where(right[:: len(right) // _MOST_SHAPE_SAMPLES + 1])
    return Fitted(cues, judge, redetection, confirmation, _sides(right_samples))


def _judge(samples: Samples, signs: Array, ridge: float = _JUDGE_RIDGE) -> Model:
    loss = losses.logistic_loss(samples.right)
    return losses.fit_model(samples.features, samples.weights, loss, [1], ridge, signs)


def _sides(samples: Samples) -> Model:
    profiles, sides = np.concatenate(samples.profiles), samples.sides.reshape(-1, 1)
    return losses.fit_model(
        profiles,
        np.ones(len(sides)),
        lambda outputs: losses.robust_loss(outputs - sides),
        [_SIDE_NODES, 1],
        _SIDES_RIDGE,
    )
