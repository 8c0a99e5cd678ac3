"""Hold results to limits, for a team's CI."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from elm_sparse_tracker.evaluation.identities import IdentityScores
from elm_sparse_tracker.evaluation.results import FIGURES

_METRICS = (*FIGURES, *(field.name for field in dataclasses.fields(IdentityScores)))
_LESS_IS_BETTER = (
    'id_switches',
    'false_boxes',
    'center_error',
    'best_center_error',
    'lost_share',
    'doubt',
    'milliseconds',
    'latency_ms',
    'latency_p95_ms',
    'dropped_share',
)


class Limit(NamedTuple):
    """The worst value that a figure may take."""

    metric: str
    value: float

    @classmethod
    def parse(cls, text: str) -> Limit:
        """Read METRIC=VALUE, or raise ValueError."""
        metric, _, number = (part.strip() for part in text.partition('='))
        if metric not in _METRICS:
            raise ValueError(f'there is no metric {metric!r}; choose from {", ".join(_METRICS)}')
        try:
            value = float(number)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ValueError(f'expected METRIC=VALUE, such as auc=0.6, not {text!r}')
        return cls(metric, value)


def breaches(figures: Mapping[str, Mapping[str, float]], limits: Iterable[Limit]) -> Iterator[str]:
    """Describe each tracker that is worse than a limit, and each limit that was not measured."""
    for metric, limit in limits:
        values = {name: own.get(metric, math.nan) for name, own in figures.items()}
        if all(map(math.isnan, values.values())):
            yield f'{metric} was not measured, so it does not meet the limit of {limit:g}'
        side, sign = ('above', -1) if metric in _LESS_IS_BETTER else ('below', 1)
        for name, value in values.items():
            if sign * value < sign * limit:
                yield f'{name}: {metric} is {value:.4g}, {side} the limit of {limit:g}'
