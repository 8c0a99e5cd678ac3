"""Decide whether the target is there, from three signals that fail in different ways."""

from dataclasses import dataclass

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.colours import ColourModel
from elm_sparse_tracker.core.arrays import Array, clamp
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.learning import RunningMean
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Component, Verdict

_FIT_FLOOR = 0.1
"""Added to the fit, which is near 0 and mostly noise on a target that bends."""
_FIRST_FIT = 0.5
_SAME_PLACE = 1.0


@dataclass(frozen=True)
class PresenceSettings:
    """The score is a product of three signals, each over its usual level and at most 1."""

    confidence_power: float = setting(0.46, 0.0, 5.0, live=True)
    """Power of the filter's confidence."""
    fit_power: float = setting(0.33, 0.0, 5.0, live=True)
    """Power of the sparse fit."""
    colour_power: float = setting(0.5, 0.0, 5.0, live=True)
    """Power of the likeness of colours."""
    usual_rate: float = setting(0.04, 0.0, 1.0, live=True)
    """Share of the usual fit and likeness that each frame replaces."""
    lost_below: float = setting(0.47, 0.0, 1.0, live=True, basic=True)
    """A result below this score is not believed, and the target is lost once the recent score is.
    Higher notices a loss sooner and raises more false alarms."""
    recent_rate: float = setting(0.5, 0.01, 1.0, live=True)
    """Share of the recent score that each frame replaces. Lower rides out longer gaps."""
    learn_above: float = setting(0.66, 0.0, 1.0, live=True)
    """Least score of a result that is learned."""
    clear_below: float = setting(0.55, 0.0, 1.0, live=True)
    """A tracked find is clear while nothing around it reaches this share of it."""
    benefit_of_doubt: float = setting(1.25, 1.0, 3.0, live=True)
    """Factor on the score of a clear find, for believing and learning it."""
    resume_above: float = setting(0.62, 0.0, 1.0, live=True)
    """Least score to resume, near where the target was lost or unrivalled."""
    resume_anywhere_above: float = setting(0.8, 0.0, 1.0, live=True)
    """Least score to resume regardless. Higher takes fewer look-alikes."""
    near: float = setting(1.5, 0.0, 100.0, live=True)
    """How far near reaches, in target sizes."""
    confirm_frames: int = setting(2, 1, 100, live=True)
    """Frames in a row that must show the target in one place before resuming."""
    unrivalled_below: float = setting(0.78, 0.0, 1.0, live=True)
    """While lost, a find is unrivalled if nothing else in view reaches this share of it."""
    patient_frames: int = setting(4, 1, 1000, live=True)
    """Frames in a row that must show an unrivalled find before resuming."""


class PresenceJudge(Component[PresenceSettings]):
    """Tracks, doubts, loses and confirms."""

    def __init__(
        self, settings: PresenceSettings, colours: ColourModel, frame: PreparedFrame, pose: Array
    ) -> None:
        self.settings = settings
        self._colours = colours
        self._usual_fit = RunningMean(_FIRST_FIT + _FIT_FLOOR)
        self._usual_likeness = RunningMean(colours.likeness(frame, pose))
        self._believed = self._previous = pose
        self._recent = 1.0
        self._lost = False
        self._sightings = 0

    def judge(self, frame: PreparedFrame, choice: Choice) -> Verdict:
        """Score a choice, and say what follows from it."""
        settings = self.settings
        fit, likeness = choice.fit + _FIT_FLOOR, self._colours.likeness(frame, choice.pose)
        score = (
            _share(choice.confidence) ** settings.confidence_power
            * _share(fit / self._usual_fit.level) ** settings.fit_power
            * _share(likeness / self._usual_likeness.level) ** settings.colour_power
        )
        # A find that stands out from all around it is more likely a changed target than another.
        merit = score * (settings.benefit_of_doubt if choice.rivalry <= settings.clear_below else 1)
        if self._lost:
            self._lost, self._recent = not self._confirms(choice, score), score
        else:
            self._recent += settings.recent_rate * (merit - self._recent)
            self._lost, self._sightings = self._recent < settings.lost_below, 0
        believed = not self._lost and merit >= settings.lost_below
        self._signals = fit, likeness
        return Verdict(score, believed, self._lost, believed and merit >= settings.learn_above)

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Follow the usual levels, also while unsure, so that a changed target is learned."""
        self._lost = verdict.lost
        if verdict.believed:
            fit, likeness = self._signals
            self._usual_fit.follow(fit, self.settings.usual_rate)
            self._usual_likeness.follow(likeness, self.settings.usual_rate)
            self._believed = choice.pose

    def relocate(self, frame: PreparedFrame, pose: Array) -> None:
        """End a loss."""
        self._believed, self._recent, self._lost = pose, 1.0, False

    def _confirms(self, choice: Choice, score: float) -> bool:
        """Resume on a good match, on a fair one nearby, or on a fair one that stays unrivalled."""
        settings = self.settings
        if geometry.distance(self._previous, choice.pose) > _SAME_PLACE:
            self._sightings = 0
        self._sightings = self._sightings + 1 if score >= settings.resume_above else 0
        self._previous = choice.pose
        near = geometry.distance(self._believed, choice.pose) <= settings.near
        if near or score >= settings.resume_anywhere_above:
            return self._sightings >= settings.confirm_frames
        unrivalled = choice.rivalry <= settings.unrivalled_below
        return unrivalled and self._sightings >= settings.patient_frames


def _share(ratio: float) -> float:
    return clamp(ratio, 0.0, 1.0)
