"""What a closed-loop run shows."""

from collections.abc import Mapping, Sequence

import numpy as np

from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.ros.tools.following.simulation import RATE, SCENARIOS, Step


def level_distances(steps: Sequence[Step]) -> np.ndarray:
    """Return the true distance over the ground from the camera to the walker, at each step."""
    return np.linalg.norm([(step.walker - step.camera)[:2] for step in steps], axis=1)


def table(runs: Mapping[str, Sequence[Step]]) -> str:
    """Return a row for each mode's run, with lengths in metres."""
    errors = ['median error', 'mean', 'worst']
    header = ['mode', *errors, 'nearest', 'lowest', 'in view', 'no position']
    return markdown(header, [_row(mode, steps) for mode, steps in runs.items()])


def _row(mode: str, steps: Sequence[Step]) -> list[str]:
    distances = level_distances(steps)
    wanted = np.nan if mode == 'gimbal' else SCENARIOS[mode].follower.get('distance', 0.0)
    errors = np.abs(distances - wanted)
    nearest = distances.min() if mode in ('stand_off', 'chase') else np.nan
    lowest = min(step.camera[2] for step in steps) if mode in ('overhead', 'chase') else np.nan
    lengths = (np.median(errors), errors.mean(), errors.max(), nearest, lowest)
    return [
        mode,
        *(figure(length, '.2f') for length in lengths),
        f'{np.mean([step.in_view for step in steps]):.1%}',
        f'{sum(step.odometry is None for step in steps) / RATE:.1f} s',
    ]
