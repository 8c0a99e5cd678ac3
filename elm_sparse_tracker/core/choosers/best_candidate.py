"""The MAP estimate (4): the candidate that the templates, or the filter alone, like best."""

import numpy as np

from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.sparse.coding import SparseCoder
from elm_sparse_tracker.core.sparse.templates import Dictionary
from elm_sparse_tracker.core.stages import Candidates, Choice


class LeastErrorChooser:
    """Takes the candidate of the highest likelihood (8): the least error on the templates."""

    def __init__(self, coder: SparseCoder, dictionary: Dictionary) -> None:
        self._coder = coder
        self._dictionary = dictionary

    def choose(self, frame: Image, candidates: Candidates) -> Choice:
        """Return the candidate that the templates explain best."""
        fits = sparse_fits(self._coder, self._dictionary, candidates)
        best = int(fits.argmax())
        return candidates.pick(best, fit=float(fits[best]))


class ConfidenceChooser:
    """Takes the filter's word, with no sparse stage."""

    def choose(self, frame: Image, candidates: Candidates) -> Choice:
        """Return the most confident candidate."""
        return candidates.pick(int(candidates.confidences.argmax()), fit=1.0)


def sparse_fits(coder: SparseCoder, dictionary: Dictionary, candidates: Candidates) -> Array:
    """Code all the candidates at once, and return the share (r,) of each that is explained."""
    patches, templates = np.ascontiguousarray(candidates.patches.T), dictionary.templates
    codes = coder.encode(patches, templates, candidates.confidences)
    return explained_share(patches, templates @ codes)


def explained_share(patches: Array, explained: Array) -> Array:
    """Return |y|^2 - |y - T a|^2 (r,) for columns of (d, r).

    For a unit patch that is 1 minus the error of (8). A blank patch, which has no error, gets 0.
    """
    return np.einsum('ij,ij->j', explained, 2 * patches - explained).clip(0, 1)
