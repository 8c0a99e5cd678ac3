"""One frame of `default` or `hybrid`: predict, measure, fuse, judge, transition, learn."""

import math

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.decision import confirmation, judge
from elm_sparse_tracker.core.decision.state import Box, Hypothesis, State
from elm_sparse_tracker.core.decision.survey import Models, Survey
from elm_sparse_tracker.core.decision.transition import PresenceSettings, transition
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.stages import Choice, Component, Result, Status


class DensePipeline(Component[PresenceSettings]):
    """Owns the target's state, and takes the likeliest of a few hypotheses in each frame."""

    rivalry = 0.0
    confirmation_inputs: Array | None
    """What the confirmation read in the last frame, if it was asked."""

    def __init__(
        self,
        settings: PresenceSettings,
        models: Models,
        learners: list[Component],
        frame: PreparedFrame,
        pose: Array,
    ) -> None:
        """Examine the marked frame, and take its cues as the usual ones."""
        self.settings, self.models, self._learners = settings, models, learners
        blank = np.ones(len(models.fitted.cues)), {'confidence': 1.0}, frame.pattern
        state = State(Box(pose, np.zeros(6)), pose, pose, pose, *blank)
        self._survey = Survey(settings, models, frame, state, pose)
        cues = self._survey.best().hypothesis.cues
        self._trusted_cues = judge.in_order(cues, models.fitted)
        usual = {name: cues[name] for name in judge.USUAL}
        self.state = state._replace(recent=self._trusted_cues, usual=usual)

    @property
    def pose(self) -> Array:
        return self.state.box.pose

    @property
    def hypotheses(self) -> list[Hypothesis]:
        """All that were judged in the last frame."""
        return [it.hypothesis for it in self._survey.finds]

    def locate(self, frame: PreparedFrame, steps: int) -> Result:
        settings, models, state, self._steps = self.settings, self.models, self.state, steps
        expected = geometry.within(models.fusion.predict(state, steps), frame.shape)
        self._survey = survey = Survey(settings, models, frame, state, expected)
        self._best = best = hypothesis, _, _, on_lead = survey.best()
        memory, finds = models.search.settings.spread_frames, survey.finds
        self._standing = confirmation.standing(state, frame, best, finds, survey.leads[0], memory)
        self._score, self.confirmation_inputs = hypothesis.probability, None
        if self._standing and self._score:
            self.confirmation_inputs = inputs = confirmation.inputs(hypothesis, self._standing)
            self._score = judge.probability(settings, models.fitted, hypothesis, inputs)
        self._next = transition(settings, state, self._score, on_lead)
        box = hypothesis.box if self._next[0].seen else state.box
        return Result(state.reported(box), self._score, self._next[0])

    def conclude(self, frame: PreparedFrame, most: Status) -> Result:
        status, evidence = self._next
        status = min(status, most)
        if status is Status.DOUBTED and not most.learns:
            status = Status.LOST
        self.state = self._advanced(frame, status, evidence * (most > Status.LOST))
        self._learn(frame)
        score = self._score * (most > Status.LOST)
        return Result(self.state.reported(self.state.box), score, status)

    def carry(self, pose: Array) -> None:
        state = self.state
        trusted, marked = pose - state.box.pose + (state.trusted, state.marked)
        moved = state._replace(box=state.box._replace(pose=pose), expected=pose, lead=None)
        self.state = moved._replace(trusted=trusted, marked=marked)
        self.models.distractors.followed.clear()

    def correct(self, frame: PreparedFrame, pose: Array) -> None:
        state = self.state
        kept = self._trusted_cues, state.usual, frame.pattern, state.velocity
        fresh = State(Box(pose, np.zeros(6)), pose, pose, pose, *kept)
        self.state = fresh._replace(frames_seen=state.frames_seen)
        self.models.distractors.forget_at(pose)
        self.models.search.learn(frame, Choice(pose), Status.UNCERTAIN)

    def measure(self, pose: Array) -> None:
        box = self.state.box
        self.state = self.state._replace(alignment=geometry.offset(box.pose, pose) - box.offset)

    def _advanced(self, frame: PreparedFrame, status: Status, evidence: float) -> State:
        """Return the state after this frame."""
        state, hypothesis, fusion = self.state, self._best.hypothesis, self.models.fusion
        seen, followed = status.seen, status.seen or status is Status.DOUBTED
        unfamiliarity = self.models.dense.unfamiliarity(hypothesis.cues)
        box = fusion.fed_back(state, hypothesis, unfamiliarity)
        box = box._replace(pose=geometry.confined(box.pose, frame))
        # The first frames are averaged evenly.
        rate = max(self.settings.usual_rate, 1 / (1 + state.frames_seen)) * followed
        trusted, doubt = state.trusted, max(state.doubt, 1 - hypothesis.probability) * followed
        if status is Status.TRUSTED:
            trusted, doubt = trusted + self.settings.cue_rate * (box.pose - trusted), 0
        rivalry = hypothesis.cues['rival'] * hypothesis.cues['rival_stripes']
        is_alone = followed and rivalry <= self.settings.crossing_above
        return State(
            box=box if seen else state.box,
            expected=box.pose if followed else self._survey.expected,
            trusted=trusted,
            marked=state.marked,
            recent=hypothesis.features[len(state.recent) :],
            usual=judge.next_usual(state, hypothesis.cues, rate, status is Status.TRUSTED),
            view=frame.pattern if seen else state.view,
            velocity=fusion.velocity(state, box.pose if followed else None, self._steps),
            alignment=state.alignment,
            status=status,
            frames_seen=state.frames_seen + seen,
            frames_unseen=0 if seen else state.frames_unseen + 1,
            frames_alone=state.frames_alone + (status is Status.TRUSTED) if is_alone else 0,
            lead=None if seen else box,
            standing=self._standing,
            evidence=evidence,
            doubt=doubt,
        )

    def _learn(self, frame: PreparedFrame) -> None:
        """Teach each model as much as the new state allows."""
        settings, models, state = self.settings, self.models, self.state
        (hypothesis, peak, run, _), peaks = self._best, self._survey.peaks
        self.rivalry, choice = hypothesis.cues['rival'], Choice((state.lead or state.box).pose)
        if state.status is Status.TRUSTED:
            self._trusted_cues = state.recent
        rival = models.distractors.follow(frame, state, peaks, peak, settings.confirm_frames)
        if state.status.seen:
            has_same_colours = 1 - hypothesis.cues['rival_stripes'] < settings.recoloured_above
            models.distractors.note_look_alike(state, has_same_colours)
        models.dense.learn_from(frame, peak, choice.pose, rival, state.status)
        # Stripes that learned a stranger's colours at once could not show a swap.
        mismatch = judge.mismatch(models.fitted, hypothesis.cues, hypothesis.features)
        trust = math.exp(-2 * (mismatch / settings.stripes_margin) ** 2)
        models.colour.learn_from(hypothesis.measurements[1], state, settings, trust)
        if models.network and run:
            models.network.learn_from(frame, run, hypothesis.measurements[-1], state)
        for learner in self._learners:
            learner.learn(frame, choice, state.status)
