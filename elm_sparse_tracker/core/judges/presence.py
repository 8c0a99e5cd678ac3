"""Decide from the score whether the target is tracked, doubted, lost or found again."""

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.judges.score import PresenceSettings, Scorer
from elm_sparse_tracker.core.stages import Choice, Component, Verdict

_SAME_PLACE = 1.0


class PresenceJudge(Component[PresenceSettings]):
    """Loses a target quickly, and takes it back only once a find is confirmed."""

    def __init__(self, settings: PresenceSettings, scorer: Scorer, pose: Array) -> None:
        self.settings = settings
        self._scorer = scorer
        self._believed = self._previous = pose
        self._recent = 1.0
        self._lost_frames = self._sightings = 0

    def judge(self, frame: PreparedFrame, choice: Choice) -> Verdict:
        """Score a choice, and say what follows from it."""
        settings = self.settings
        score = self._scorer.score(settings, frame, choice, self._lost_frames)
        if self._lost_frames:
            lost, self._recent = not self._confirms(choice, score), score
        else:
            self._recent += settings.recent_rate * (score - self._recent)
            lost, self._sightings = self._recent < settings.lost_below, 0
        believed = not lost and score >= settings.lost_below
        sure = believed and score >= settings.learn_above
        trusted = sure and self._scorer.recognises(settings)
        return Verdict(score, believed, lost, sure, trusted)

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Follow the usual levels, also while unsure, so that a changed target is learned."""
        if verdict.believed:
            self._scorer.follow(self.settings, choice, resumed=self._lost_frames > 0)
            self._believed = choice.pose
        self._lost_frames = self._lost_frames + 1 if verdict.lost else 0

    def relocate(self, frame: PreparedFrame, pose: Array) -> None:
        """End a loss, and any doubt."""
        self._believed, self._recent, self._lost_frames = pose, 1.0, 0
        self._scorer.doubt = 0.0

    def _confirms(self, choice: Choice, score: float) -> bool:
        """Resume on a good match, on a fair one nearby, or on a fair one that stays unrivalled."""
        settings = self.settings
        if geometry.distance(self._previous, choice.pose) > _SAME_PLACE:
            self._sightings = 0
        seen = score >= settings.resume_above and not choice.evidence.lookalike
        self._sightings = self._sightings + 1 if seen else 0
        self._previous = choice.pose
        near = geometry.distance(self._believed, choice.pose) <= settings.near
        if near or score >= settings.resume_anywhere_above:
            return self._sightings >= settings.confirm_frames
        unrivalled = choice.evidence.rivalry <= settings.unrivalled_below
        return unrivalled and self._sightings >= settings.patient_frames
