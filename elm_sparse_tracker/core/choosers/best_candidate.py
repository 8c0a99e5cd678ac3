"""The MAP estimate (4): the candidate that the templates, or the filter alone, like best."""

from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.sparse.coding import SparseCoder
from elm_sparse_tracker.core.sparse.templates import Dictionary
from elm_sparse_tracker.core.stages import Candidates, Choice


class LeastErrorChooser:
    """Takes the candidate of the highest likelihood (8): the least error on the templates."""

    def __init__(self, coder: SparseCoder, dictionary: Dictionary) -> None:
        self._coder = coder
        self._dictionary = dictionary

    def choose(self, frame: PreparedFrame, candidates: Candidates) -> Choice:
        """Return the candidate that the templates explain best."""
        fits = self._coder.fits(candidates, self._dictionary.templates)
        best = int(fits.argmax())
        return candidates.pick(best, fit=float(fits[best]))


class ConfidenceChooser:
    """Takes the filter's word, with no sparse stage."""

    def choose(self, frame: PreparedFrame, candidates: Candidates) -> Choice:
        """Return the most confident candidate."""
        return candidates.pick(int(candidates.confidences.argmax()), fit=1.0)
