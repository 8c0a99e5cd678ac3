"""The small models that `elm-tracker benchmark fit` fits, and the files that hold them."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.core.arrays import Array

CONFIRMATION_INPUTS = 8
"""How many numbers the confirmation reads beside a find's log odds."""


class Model(NamedTuple):
    """Affine layers, with max(0, x) between them. The last row of each matrix is its bias."""

    layers: list[Array]

    def __call__(self, values: Array) -> Array:
        """Map inputs (..., n) to outputs (..., m)."""
        for depth, layer in enumerate(self.layers):
            values = (np.maximum(values, 0) if depth else values) @ layer[:-1] + layer[-1]
        return values


class Fitted(NamedTuple):
    """All the fitted numbers of a preset."""

    cues: list[str]
    """The names of the cues, in the order of the features."""
    judge: Model
    """From the features to the logarithm of the odds that a followed box is on the target."""
    redetection: Model
    """The same for a box that was found anew."""
    confirmation: Model
    """From the latter, and how the best find moves and stands among others, to its log odds."""
    sides: Model
    """From the profiles across a side of the box to how far the object's outline lies beyond it."""

    def to_json(self) -> str:
        """Return the text of a file."""
        models = {
            name: [it.round(5).tolist() for it in getattr(self, name).layers] for name in _MODELS
        }
        return json.dumps({'cues': self.cues, **models}) + '\n'


_MODELS = Fitted._fields[1:]


def fitted_for(name: str, with_network: bool) -> Fitted:
    """Read the named file, or for '' the package's own. Raises ValueError with the cause."""
    own = Path(__file__).with_name('hybrid.json' if with_network else 'default.json')
    path = Path(os.path.expanduser(name)) if name else own
    try:
        stored = json.loads(path.read_bytes())
        models = (Model([np.array(it, float) for it in stored[name]]) for name in _MODELS)
        fitted = Fitted(stored['cues'], *models)
        fitted.judge(features := np.zeros(2 * len(fitted.cues)))
        fitted.confirmation(np.append(fitted.redetection(features), np.zeros(CONFIRMATION_INPUTS)))
        return fitted
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ValueError(f'presence.model: {path} is not a fitted model: {error}') from None
