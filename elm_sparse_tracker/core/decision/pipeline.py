"""One frame of `default` or `hybrid`: predict, measure, fuse, judge, transition, learn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.decision import judge
from elm_sparse_tracker.core.decision.distractors import Distractors
from elm_sparse_tracker.core.decision.fitted import Fitted
from elm_sparse_tracker.core.decision.fusion import Fusion
from elm_sparse_tracker.core.decision.search import Search
from elm_sparse_tracker.core.decision.state import Box, Hypothesis, State
from elm_sparse_tracker.core.decision.transition import PresenceSettings, transition
from elm_sparse_tracker.core.filters.response import Peak
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.measurements.colour import ColourMeasurer
from elm_sparse_tracker.core.measurements.dense import DenseMeasurer
from elm_sparse_tracker.core.measurements.network import NetworkMeasurer, Run
from elm_sparse_tracker.core.stages import Choice, Component, Result, Status


class _Find(NamedTuple):
    """A hypothesis, and what the models need to learn from it."""

    hypothesis: Hypothesis
    peak: Peak
    run: Run | None
    on_lead: bool


@dataclass
class DensePipeline(Component[PresenceSettings]):
    """Owns the target's state, and takes the likeliest of a few hypotheses in each frame."""

    settings: PresenceSettings
    fitted: Fitted
    dense: DenseMeasurer
    colour: ColourMeasurer
    network: NetworkMeasurer | None
    distractors: Distractors
    search: Search
    fusion: Fusion
    learners: list[Component]
    rivalry: float = 0

    def start(self, frame: PreparedFrame, pose: Array) -> None:
        """Take the marked frame's cues as the usual ones."""
        cues = np.ones(len(self.fitted.cues))
        self.state = State(Box(pose, np.zeros(6)), pose, pose, pose, cues, {'confidence': 1})
        self._expected, self._peaks = pose, self.dense.peaks(frame, [pose], self.state)
        find = self._find(frame, self._peaks[0], self.state.box)
        found = find.hypothesis
        self._best = find._replace(hypothesis=found._replace(measurements=[]))
        self._trusted_cues = recent = judge.in_order(found.cues, self.fitted)
        usual = {name: found.cues[name] for name in judge.USUAL}
        self.state = self.state._replace(recent=recent, usual=usual)
        self._finds: list[_Find] = []

    @property
    def pose(self) -> Array:
        return self.state.box.pose

    def locate(self, frame: PreparedFrame, steps: int) -> Result:
        state, self._steps = self.state, steps
        self._expected = geometry.within(self.fusion.predict(state, steps), frame.shape)
        self._peaks = []
        self._finds = []
        for find in self._candidates(frame):
            self._finds.append(find)
            if find.hypothesis.probability >= self.settings.trusted_above:
                break
        self._best = best = max(self._finds, key=lambda it: it.hypothesis.probability)
        probability, away = (
            best.hypothesis.probability,
            geometry.distance(self._expected, best.peak.pose),
        )
        self._transition = transition(self.settings, state, probability, best.on_lead, away)
        return self._result(self._transition[0])

    def conclude(self, frame: PreparedFrame, most: Status) -> Result:
        status, evidence = self._transition
        status, (hypothesis, peak, run, _) = min(status, most), self._best
        if status is Status.DOUBTED and not most.learns:
            status = Status.LOST
        result = self._result(status)
        self.state = state = self._advanced(frame, status, evidence * (most > Status.LOST))
        if status is Status.TRUSTED:
            self._trusted_cues = state.recent
        self.rivalry = hypothesis.cues['rival']

        choice = Choice((state.lead or state.box).pose)
        rival = self.distractors.follow(frame, state, self._peaks, peak)
        self.dense.learn_from(frame, peak, choice.pose, rival, status)
        if hypothesis.measurements:
            self.colour.learn_from(hypothesis.measurements[1], state)
        if self.network and run:
            self.network.learn_from(run, hypothesis.measurements[-1], state)
        for learner in self.learners:
            learner.learn(frame, choice, status)
        return result if most > Status.LOST else result._replace(score=0)

    def carry(self, pose: Array) -> None:
        state = self.state
        trusted: Array = state.trusted + pose - state.box.pose
        box = state.box._replace(pose=pose)
        self.state = state._replace(box=box, expected=pose, trusted=trusted, lead=None)
        self.distractors.forget()

    def correct(self, frame: PreparedFrame, pose: Array) -> None:
        state = self.state
        kept = self._trusted_cues, state.usual, state.velocity
        self.state = State(Box(pose, np.zeros(6)), pose, pose, pose, *kept)._replace(
            frames_seen=state.frames_seen
        )
        self.distractors.forget(near=pose)
        self.search.learn(frame, Choice(pose), Status.UNCERTAIN)

    def measure(self, pose: Array) -> None:
        self.state = self.state._replace(alignment=self.fusion.aligned(self.state, pose))

    @property
    def hypotheses(self) -> list[Hypothesis]:
        """All that were judged in the last frame."""
        return [it.hypothesis for it in self._finds if it.hypothesis.measurements]

    def _candidates(self, frame: PreparedFrame) -> Iterator[_Find]:
        """Yield the expected object, and then the best other one, only as they are asked for."""
        state, search, are_apart = self.state, self.search, self.distractors.are_apart
        if not state.status.lost:
            self._peaks = self.dense.peaks(frame, [self._expected], state)
            peak = self.distractors.choose(self._peaks, state)
            yield self._easy_find(peak) or self._find(frame, peak, state.box)
            first = self._expected
            self._expected = geometry.within(first + search.camera_shift(frame), frame.shape)
            if self.network:
                yield self._network_find(frame, self.network, self._expected)
            elif are_apart(first, self._expected):
                self._peaks = []
                yield self._best_in(frame, [self._expected], state.box)
            if state.frames_seen % 4 == 0 and not self.network:
                for find in self._elsewhere(frame, search.proposals(frame, state, self._expected)):
                    if find.hypothesis.probability >= self.settings.trusted_above:
                        yield find
            return
        shift, lead = search.camera_shift(frame), state.lead or state.box
        self._expected = geometry.within(self._expected + shift, frame.shape)
        self._lead = pose = geometry.within(lead.pose + shift, frame.shape)
        yield self._best_in(frame, [pose], lead)
        if state.frames_unseen % 3 == 0:
            reshaped = np.append(pose[:2], search.shape(frame, state)[2:])
            peaks = self.dense.peaks(frame, [reshaped], state)
            yield self._find(frame, self.distractors.choose(peaks, state), None)
            return
        windows = search.proposals(frame, state, self._expected)
        if are_apart(pose, self._expected):
            windows.insert(state.frames_unseen % 4 // 2, self._expected)
        if self.network and windows and state.frames_unseen % 2 == 0:
            yield self._network_find(frame, self.network, windows[0])
        else:
            yield from self._elsewhere(frame, windows)

    def _easy_find(self, peak: Peak) -> _Find | None:
        """Move the last frame's hypothesis to a peak that leaves no doubt, but never twice."""
        last, box = self._best.hypothesis, self.state.box
        is_easy = (
            self.state.status is Status.TRUSTED
            and last.measurements
            and peak.height > self.settings.easy_above * self._best.peak.height
            and not self.distractors.are_apart(self._expected, peak.pose)
        )
        if not is_easy:
            return None
        pose = peak.pose + last.box.pose - self._best.peak.pose  # It goes on turning and growing.
        pose[geometry.CENTER] = peak.pose[geometry.CENTER]
        return _Find(last._replace(box=box._replace(pose=pose), measurements=[]), peak, None, True)

    def _elsewhere(self, frame: PreparedFrame, windows: list[Array]) -> Iterator[_Find]:
        state = self.state
        self._peaks += self.dense.peaks(frame, windows, state)
        if others := self.distractors.rivals(self._finds[0].peak, self._peaks):
            yield self._find(frame, self.distractors.choose(others, state), None, far=True)

    def _network_find(self, frame: PreparedFrame, network: NetworkMeasurer, around: Array) -> _Find:
        pose, run = network.search(frame, around, self.state)
        self._peaks += self.dense.peaks(frame, [pose], self.state)
        return self._find(frame, self._peaks[-1].response.peak_in_the_middle(), None, run)

    def _best_in(self, frame: PreparedFrame, windows: list[Array], before: Box) -> _Find:
        self._peaks += self.dense.peaks(frame, windows, self.state)
        return self._find(frame, self.distractors.choose(self._peaks, self.state), before)

    def _find(
        self,
        frame: PreparedFrame,
        peak: Peak,
        before: Box | None,
        run: Run | None = None,
        far: bool = False,
    ) -> _Find:
        """Measure, fuse and judge the object at a peak; ``before`` is its box a frame ago."""
        state, fitted = self.state, self.fitted
        rivals = self.distractors.rivals(peak, self._peaks)
        measurements = [dense := self.dense.measure(frame, peak, state)]
        measurements.append(self.colour.measure(frame, dense.pose, rivals))
        if not state.status.lost and not far:
            before = state.box
        if self.network:
            outlined = geometry.displaced(dense.pose, (before or state.box).offset)
            run = run or self.network.run(frame, outlined, state)
            measurements.append(self.network.measure(run, outlined))
        on_lead = geometry.distance(self._lead, peak.pose) < 1 if state.status.lost else not far

        cues = judge.motion_cues(frame, self._expected, dense.pose)
        cues |= self.distractors.cues(frame, state, peak, rivals)
        cues['doubt'] = on_lead * state.doubt
        for measurement in measurements:
            cues |= measurement.cues
        cues |= judge.drop_cues(state.usual, cues)
        features = judge.features(self.settings, fitted, state, cues, on_lead)
        poses = [it.pose for it in measurements]
        box = self.fusion.fuse(before and before.offset, poses, fitted.precisions(features))
        is_new = far or state.status.lost or self.distractors.are_apart(self._expected, peak.pose)
        probability = judge.probability(self.settings, fitted, is_new, cues, features)
        return _Find(Hypothesis(box, measurements, cues, features, probability), peak, run, on_lead)

    def _result(self, status: Status) -> Result:
        state, hypothesis = self.state, self._best.hypothesis
        box = hypothesis.box if status.seen else state.box
        return Result(state.reported(box), hypothesis.probability, status)

    def _advanced(self, frame: PreparedFrame, status: Status, evidence: float) -> State:
        """Return the state after this frame."""
        state, hypothesis, seen = self.state, self._best.hypothesis, status.seen
        box = self.fusion.fed_back(state, hypothesis.box, self.dense.unfamiliarity(hypothesis.cues))
        box = box._replace(pose=geometry.confined(box.pose, frame))
        followed, unproven = seen or status is Status.DOUBTED, Status.LOST < status < Status.TRUSTED
        # The first frames are averaged evenly.
        rate = max(self.settings.usual_rate, 1 / (1 + state.frames_seen)) * followed
        velocity = self.fusion.velocity(state, box.pose if followed else None, self._steps)
        trusted = state.trusted
        if status is Status.TRUSTED:
            trusted = trusted + self.settings.cue_rate * (box.pose - trusted)
        return State(
            box=box if seen else state.box,
            expected=box.pose if followed else self._expected,
            trusted=trusted,
            marked=state.marked,
            recent=hypothesis.features[len(state.recent) :],
            usual={at: it + rate * (hypothesis.cues[at] - it) for at, it in state.usual.items()},
            velocity=velocity,
            alignment=state.alignment,
            status=status,
            frames_seen=state.frames_seen + seen,
            frames_unseen=0 if seen else state.frames_unseen + 1,
            lead=None if seen else box,
            evidence=evidence,
            doubt=max(state.doubt, 1 - hypothesis.probability) if unproven else 0,
        )
