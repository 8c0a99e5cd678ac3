"""Check results against the limits of `--fail-below`."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping

from elm_sparse_tracker.evaluation.results import FIGURES, IDENTITY_FIGURES

_METRICS = FIGURES | {each.name: each for each in IDENTITY_FIGURES}


def parse_limit(text: str) -> tuple[str, float]:
    """Read METRIC=VALUE, the worst value that a figure may take, or raise ValueError."""
    metric, _, number = (part.strip() for part in text.partition('='))
    if metric not in _METRICS:
        raise ValueError(f'there is no metric {metric!r}; choose from {", ".join(_METRICS)}')
    if not (found := re.fullmatch(r'([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d\d?)?) ?(%?)', number)):
        raise ValueError(f'expected METRIC=VALUE, such as auc=0.6 or held=90%, not {text!r}')
    value, figure = float(found[1]) / (100 if found[2] else 1), _METRICS[metric]
    if value > 1 and figure.less_is_better and figure.style.endswith('%'):
        raise ValueError(f'no share exceeds {value:g}; write {value / 100:g} or {value:g}%')
    return metric, value


def broken_limits(
    figures: Mapping[str, Mapping[str, float]], limits: Iterable[tuple[str, float]]
) -> Iterator[str]:
    """Describe each tracker that is worse than a limit, and each limit that was not measured."""
    for metric, limit in limits:
        values = {name: own.get(metric, math.nan) for name, own in figures.items()}
        if all(map(math.isnan, values.values())):
            yield f'{metric} was not measured, so it does not meet the limit of {limit:g}'
        side, sign = ('above', -1) if _METRICS[metric].less_is_better else ('below', 1)
        for name, value in values.items():
            if sign * value < sign * limit:
                yield f'{name}: {metric} is {value:.4g}, {side} the limit of {limit:g}'
