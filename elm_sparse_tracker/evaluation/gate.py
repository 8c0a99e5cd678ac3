"""Hold results to limits, for a team's CI."""

import math
from collections.abc import Iterable, Iterator, Mapping

from elm_sparse_tracker.evaluation.identities import IdentityScores
from elm_sparse_tracker.evaluation.results import FIGURES

_LESS_IS_BETTER = {'id_switches', *(name for name, it in FIGURES.items() if it.less_is_better)}


def parse_limit(text: str) -> tuple[str, float]:
    """Read METRIC=VALUE, the worst value that a figure may take, or raise ValueError."""
    metric, _, number = (part.strip() for part in text.partition('='))
    if metric not in (metrics := [*FIGURES, *IdentityScores.__annotations__]):
        raise ValueError(f'there is no metric {metric!r}; choose from {", ".join(metrics)}')
    if not math.isfinite(value := float(number or 'nan')):
        raise ValueError(f'expected METRIC=VALUE, such as auc=0.6, not {text!r}')
    return metric, value


def breaches(
    figures: Mapping[str, Mapping[str, float]], limits: Iterable[tuple[str, float]]
) -> Iterator[str]:
    """Describe each tracker that is worse than a limit, and each limit that was not measured."""
    for metric, limit in limits:
        values = {name: own.get(metric, math.nan) for name, own in figures.items()}
        if all(map(math.isnan, values.values())):
            yield f'{metric} was not measured, so it does not meet the limit of {limit:g}'
        side, sign = ('above', -1) if metric in _LESS_IS_BETTER else ('below', 1)
        for name, value in values.items():
            if sign * value < sign * limit:
                yield f'{name}: {metric} is {value:.4g}, {side} the limit of {limit:g}'
