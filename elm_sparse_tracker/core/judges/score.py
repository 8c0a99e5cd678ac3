"""The score: a logistic function of what speaks for and against a box."""

import math
from dataclasses import dataclass

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.appearance.colours import ColourModel
from elm_sparse_tracker.core.arrays import Array, clamp
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.learning import RunningMean
from elm_sparse_tracker.core.settings import setting
from elm_sparse_tracker.core.stages import Choice, Evidence

_STEEPNESS = 4.0
"""The odds grow with this power of the likeness."""
_FIT_FLOOR = 0.1
"""Added to the fit, which is near 0 and mostly noise on a target that bends."""
_LEAST_SHARE = 0.005
_STEADY_FIT = 0.75
_FRAMES_A_SIZE = 20
"""Being lost for this long counts as much as lying one target size from the expected place."""
_HARMLESS_OUTSIDE = 0.2
_LEAST_COSINE = 0.36
"""A lost target that comes back is at least so much like it was."""
_FIRST_FIT, _FIRST_OVERLAP, _FIRST_JUMP, _FIRST_RECOGNITION = 0.5, 0.85, 0.15, 0.3
_RECOGNITION_RATE = 0.02
_JUMP_FLOOR, _LONGEST_JUMP, _JUMP_RATE = 0.05, 2.0, 0.1


@dataclass(frozen=True)
class PresenceSettings:
    """The score, and what follows from it. A weight is in the logarithm of the score's odds."""

    # fmt: off
    lost_below: float = setting(0.47, 0.0, 1.0, live=True, basic=True,
        doc='A result below this score is not believed, and the target is lost once the recent '
        'score is. Higher notices a loss sooner and raises more false alarms.')
    recent_rate: float = setting(0.57, 0.01, 1.0, live=True,
        doc='Share of the recent score that each frame replaces. Lower rides out longer gaps.')
    learn_above: float = setting(0.58, 0.0, 1.0, live=True,
        doc='Least score of a result that is learned.')
    resume_above: float = setting(0.75, 0.0, 1.0, live=True,
        doc='Least score to resume, near where the target was lost or unrivalled.')
    resume_anywhere_above: float = setting(0.92, 0.0, 1.0, live=True,
        doc='Least score to resume regardless. Higher takes fewer look-alikes.')
    near: float = setting(1.5, 0.0, 100.0, live=True, doc='How far near reaches, in target sizes.')
    confirm_frames: int = setting(2, 1, 100, live=True,
        doc='Frames in a row that must show the target in one place before resuming.')
    unrivalled_below: float = setting(0.72, 0.0, 1.0, live=True,
        doc='While lost, a find is unrivalled if nothing else in view reaches this share of it.')
    patient_frames: int = setting(4, 1, 1000, live=True,
        doc='Frames in a row that must show an unrivalled find before resuming.')
    confidence_power: float = setting(0.42, 0.0, 5.0, live=True,
        doc="Power of the filter's confidence. The likeness is a product of four such powers, "
        'each of a signal over its usual level and at most 1.')
    fit_power: float = setting(0.35, 0.0, 5.0, live=True, doc='Power of the sparse fit.')
    colour_power: float = setting(0.29, 0.0, 5.0, live=True,
        doc="Power of how well the box's colours stand out from the surroundings.")
    histogram_power: float = setting(0.42, 0.0, 5.0, live=True,
        doc="Power of the overlap with the target's lasting colour histogram.")
    usual_rate: float = setting(0.04, 0.0, 1.0, live=True,
        doc='Share of the usual levels that each frame replaces.')
    clear_below: float = setting(0.55, 0.0, 1.0, live=True,
        doc='A find is clear while nothing around it reaches this share of it.')
    benefit_of_doubt: float = setting(1.15, 1.0, 3.0, live=True,
        doc='Factor on the likeness of a clear find, which is more likely a changed target.')
    bias: float = setting(4.65, -20.0, 20.0, live=True,
        doc='Weight of a box that is as good as usual.')
    surroundings_weight: float = setting(14.0, 0.0, 100.0, live=True,
        doc='Weight against a box, by how much more it looks like what lay beside the target.')
    surroundings_floor: float = setting(0.47, 0.0, 1.0, live=True,
        doc='A lower cosine with the surroundings is chance.')
    veto_weight: float = setting(4.0, 0.0, 100.0, live=True,
        doc='Weight against a box, by how much the old weights prefer another.')
    lookalike_weight: float = setting(6.5, 0.0, 100.0, live=True,
        doc='Weight against a known look-alike.')
    outside_weight: float = setting(3.0, 0.0, 100.0, live=True,
        doc='Weight against a box, by how much more than a fifth of it lies beyond the frame.')
    surprise_weight: float = setting(0.43, 0.0, 100.0, live=True,
        doc='Weight against a jump, by the logarithm of how unusual it is.')
    distance_weight: float = setting(1.0, 0.0, 100.0, live=True,
        doc='While lost: weight against each target size from the expected place; beyond two, '
        'against the logarithm.')
    recognition_weight: float = setting(12.0, 0.0, 100.0, live=True,
        doc='While lost: weight of the recognition.')
    trust_above: float = setting(0.2, -1.0, 2.0, live=True,
        doc='The recognition says how well the old memories know a box: about 0.4 on a steady '
        'target, and 0.05 on another object. From this value up, they take the box in.')
    trust_share: float = setting(0.5, 0.0, 1.0, live=True,
        doc='They also ask for this share of the usual recognition, or they would take in an '
        'occluder that creeps over a well-known target.')
    doubt_below: float = setting(0.11, -1.0, 2.0, live=True,
        doc='What the recognition falls short of this adds up, from frame to frame, to a doubt.')
    doubt_fit_power: float = setting(2.0, 0.0, 10.0, live=True,
        doc='Power of the sparse fit that scales each shortfall.')
    doubt_weight: float = setting(4.0, 0.0, 100.0, live=True,
        doc='Weight of that doubt. Higher leaves an impostor sooner, and a changed target too.')


class Scorer:
    """Knows the usual level of each signal on this target."""

    def __init__(self, colours: ColourModel, frame: PreparedFrame, pose: Array) -> None:
        self._colours = colours
        firsts = _FIRST_FIT + _FIT_FLOOR, colours.likeness(frame, pose), _FIRST_OVERLAP
        self._usual = [RunningMean(first) for first in firsts]
        self._usual_jump = RunningMean(_FIRST_JUMP)
        self._usual_recognition = RunningMean(_FIRST_RECOGNITION)
        self.doubt = 0.0

    def score(
        self, settings: PresenceSettings, frame: PreparedFrame, choice: Choice, lost_frames: int
    ) -> float:
        """Return, in [0, 1], how likely the choice is to be the target."""
        colours, evidence = self._colours, choice.evidence
        overlap, marked_overlap = colours.overlaps(frame, choice.pose)
        self._signals = choice.fit + _FIT_FLOOR, colours.likeness(frame, choice.pose), overlap
        outside = geometry.share_outside(choice.pose, frame)
        self._recognition = _recognition(evidence, overlap, marked_overlap) - 0.6 * outside
        if not lost_frames:
            self._recognition -= _signs_of_scenery(evidence)
        shares = [it / usual.level for it, usual in zip(self._signals, self._usual, strict=True)]
        powers = settings.fit_power, settings.colour_power, settings.histogram_power
        likeness = sum(
            power * math.log(clamp(share, _LEAST_SHARE, 1.0))
            for share, power in [
                (choice.confidence, settings.confidence_power),
                *zip(shares, powers, strict=True),
            ]
        )
        clearness = clamp((1 - evidence.rivalry) / (1 - settings.clear_below + 1e-9), 0.0, 1.0)
        log_odds = (
            settings.bias
            + _STEEPNESS * (likeness + clearness * math.log(settings.benefit_of_doubt))
            + evidence.support
            - _objections(settings, evidence)
            - settings.outside_weight * max(outside - _HARMLESS_OUTSIDE, 0.0)
            - self._suspicion(settings, evidence, lost_frames)
        )
        return (1 + math.tanh(log_odds / 2)) / 2

    def recognises(self, settings: PresenceSettings) -> bool:
        """Tell whether the old memories know the last choice well enough to take it in."""
        usual = self._usual_recognition.level
        return self._recognition >= max(settings.trust_above, settings.trust_share * usual)

    def follow(self, settings: PresenceSettings, choice: Choice, resumed: bool) -> None:
        """Take the signals of the choice that was last scored into the usual levels."""
        for usual, signal in zip(self._usual, self._signals, strict=True):
            usual.follow(signal, settings.usual_rate)
        self._usual_recognition.follow(self._recognition, _RECOGNITION_RATE)
        self.doubt = self.doubt / 2 if resumed else self._doubt(settings)
        if not resumed:
            self._usual_jump.follow(min(choice.evidence.jump, _LONGEST_JUMP), _JUMP_RATE)

    def _suspicion(self, settings: PresenceSettings, evidence: Evidence, lost_frames: int) -> float:
        jump = min(evidence.jump, _LONGEST_JUMP)
        if lost_frames:
            distance = clamp(lost_frames / _FRAMES_A_SIZE, jump, _LONGEST_JUMP)
            # The more places there are as near, the likelier that one matches by chance.
            distance += 1.2 * math.log(max(evidence.jump / _LONGEST_JUMP, 1.0))
            recognition = self._recognition - settings.trust_above
            recognition -= max(_LEAST_COSINE - evidence.as_target, 0.0)
            doubt = self.doubt / 2 if recognition < 0 else 0.0
            return (
                settings.distance_weight * distance
                + settings.doubt_weight * doubt
                - settings.recognition_weight * recognition
            )
        surprise = math.log1p(jump / (self._usual_jump.level + _JUMP_FLOOR))
        return settings.surprise_weight * surprise + settings.doubt_weight * self._doubt(settings)

    def _doubt(self, settings: PresenceSettings) -> float:
        """Page's cumulative sum: a judge of single frames cannot see a slow change of object."""
        shortfall = settings.doubt_below - self._recognition
        if shortfall > 0:  # Scenery fits the templates well, and a target that bends does not.
            shortfall *= min(self._signals[0] / _STEADY_FIT, 1.2) ** settings.doubt_fit_power
        return max(self.doubt + shortfall, 0.0)


def _recognition(evidence: Evidence, overlap: float, marked_overlap: float) -> float:
    """Sum what the memories that have not learned lately say of a box."""
    weights = 2 * evidence.old - evidence.old_rival
    # Any object that stands still would reach more than the cap.
    looks = min(evidence.as_target - evidence.as_surroundings + (overlap - 0.7) / 2, 0.3)
    # From 0 to 1: neither its shape nor its colours are those that were marked.
    foreign = clamp(min((0.15 - evidence.first) / 0.05, (0.35 - marked_overlap) / 0.15), 0.0, 1.0)
    return weights + 0.3 * looks - 0.28 * foreign + 0.07 * evidence.support


def _signs_of_scenery(evidence: Evidence) -> float:
    """Scenery moves with what surrounds it, and hardly stands out. About 0 for a usual target."""
    rivals = min(evidence.rivalry, 1.0) - 0.55 - (evidence.old_rival - 0.08)
    return 0.5 * (max(evidence.stillness, 0.45) - 0.65) + 0.3 * rivals


def _objections(settings: PresenceSettings, evidence: Evidence) -> float:
    """Weigh the signs that the box is on another object. A target that only changed shows none."""
    beside = evidence.as_surroundings - max(evidence.as_target, settings.surroundings_floor)
    return (
        settings.surroundings_weight * max(beside, 0.0)
        + settings.veto_weight * max(evidence.old_rival - evidence.old, 0.0)
        + settings.lookalike_weight * evidence.lookalike
    )
