"""Decide whether the target is there, from three signals that fail in different ways."""

from dataclasses import dataclass

from elm_sparse_tracker.core import pose as poses_
from elm_sparse_tracker.core.arrays import Array, Image, clamp
from elm_sparse_tracker.core.colours import ColourModel
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Usual, Verdict

_FIT_FLOOR = 0.1
"""Added to the fit, which is near 0 and mostly noise on a target that bends."""
_FIRST_FIT = 0.5
_SAME_PLACE = 1.0


@dataclass(frozen=True)
class PresenceSettings:
    """The score is a product of three signals, each over its usual level and at most 1."""

    confidence_power: float = setting(0.5, "Power of the filter's confidence.", 0.0, 5.0, live=True)
    fit_power: float = setting(0.26, 'Power of the sparse fit.', 0.0, 5.0, live=True)
    colour_power: float = setting(0.5, 'Power of the likeness of colours.', 0.0, 5.0, live=True)
    usual_rate: float = setting(
        0.037, 'Share of the usual fit and likeness that each frame replaces.', 0.0, 1.0, live=True
    )
    lost_below: float = setting(
        0.46, 'A result below this score is not believed, and the target is lost once the recent '
        'score is. Higher notices a loss sooner and raises more false alarms.', 0.0, 1.0, live=True,
    )  # fmt: skip
    recent_rate: float = setting(
        0.5, 'Share of the recent score that each frame replaces. Lower rides out longer gaps.',
        0.01, 1.0, live=True,
    )  # fmt: skip
    learn_above: float = setting(0.66, 'Least score of a result that is learned.', 0.0, 1.0, live=True)
    resume_near_above: float = setting(
        0.58, 'Least score to resume near where the target was lost.', 0.0, 1.0, live=True
    )
    resume_far_above: float = setting(
        0.73, 'Least score to resume anywhere else. Higher takes fewer look-alikes.', 0.0, 1.0,
        live=True,
    )  # fmt: skip
    near: float = setting(2.0, 'How far near reaches, in target sizes.', 0.0, 100.0, live=True)
    confirm_frames: int = setting(
        2, 'Frames in a row that must show the target in one place before resuming.', 1, 100,
        live=True,
    )  # fmt: skip


class PresenceJudge:
    """Tracks, doubts, loses and confirms."""

    def __init__(
        self, settings: PresenceSettings, colours: ColourModel, frame: Image, pose: Array
    ) -> None:
        self.settings = settings
        self._colours = colours
        self._usual_fit = Usual(_FIRST_FIT + _FIT_FLOOR)
        self._usual_likeness = Usual(colours.likeness(frame, pose))
        self._believed = self._previous = pose
        self._recent = 1.0
        self._lost = False
        self._sightings = 0

    def judge(self, frame: Image, choice: Choice) -> Verdict:
        """Score a choice, and say what follows from it."""
        settings = self.settings
        fit, likeness = choice.fit + _FIT_FLOOR, self._colours.likeness(frame, choice.pose)
        score = (
            _share(choice.confidence) ** settings.confidence_power
            * _share(fit / self._usual_fit.level) ** settings.fit_power
            * _share(likeness / self._usual_likeness.level) ** settings.colour_power
        )
        if self._lost:
            self._lost, self._recent = not self._confirms(choice.pose, score), score
        else:
            self._recent += settings.recent_rate * (score - self._recent)
            self._lost, self._sightings = self._recent < settings.lost_below, 0
        believed = not self._lost and score >= settings.lost_below
        if believed:
            # Following the levels also while unsure lets a target that really changed be learned.
            self._usual_fit.follow(fit, settings.usual_rate)
            self._usual_likeness.follow(likeness, settings.usual_rate)
            self._believed = choice.pose
        return Verdict(score, believed, self._lost, believed and score >= settings.learn_above)

    def _confirms(self, pose: Array, score: float) -> bool:
        settings = self.settings
        near = poses_.distance(self._believed, pose) <= settings.near
        if score < (settings.resume_near_above if near else settings.resume_far_above):
            self._sightings = 0
        elif poses_.distance(self._previous, pose) <= _SAME_PLACE:
            self._sightings += 1
        else:
            self._sightings = 1
        self._previous = pose
        return self._sightings >= settings.confirm_frames


def _share(ratio: float) -> float:
    return clamp(ratio, 0.0, 1.0)
