"""Examine the objects in one frame that may be the target: measure, fuse and judge each."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.decision import judge
from elm_sparse_tracker.core.decision.distractors import Distractors
from elm_sparse_tracker.core.decision.fitted import Fitted
from elm_sparse_tracker.core.decision.fusion import Fusion
from elm_sparse_tracker.core.decision.motion import STILL, Motion
from elm_sparse_tracker.core.decision.search import Search
from elm_sparse_tracker.core.decision.state import Box, Hypothesis, State
from elm_sparse_tracker.core.decision.transition import PresenceSettings
from elm_sparse_tracker.core.filters.response import Peak
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.measurements.colour import ColourMeasurer
from elm_sparse_tracker.core.measurements.dense import DenseMeasurer
from elm_sparse_tracker.core.measurements.network import NetworkMeasurer, Run
from elm_sparse_tracker.core.stages import Status


class Models(NamedTuple):
    """All that knows the target."""

    fitted: Fitted
    dense: DenseMeasurer
    colour: ColourMeasurer
    network: NetworkMeasurer | None
    distractors: Distractors
    motion: Motion
    search: Search
    fusion: Fusion


class Find(NamedTuple):
    """A hypothesis, and what the models need to learn from it."""

    hypothesis: Hypothesis
    peak: Peak
    run: Run | None
    on_lead: bool
    """Whether it is the object that was followed in the last frame."""


class Survey:
    """One frame's examination. It changes no model, and does bounded work.

    The costly ways to search take turns from frame to frame, and the network never runs on more
    than one wide region or a few narrow ones.
    """

    def __init__(
        self,
        settings: PresenceSettings,
        models: Models,
        frame: PreparedFrame,
        state: State,
        expected: Array,
    ) -> None:
        self._settings, self._models, self._frame, self._state = settings, models, frame, state
        self.expected, self.leads = expected, [expected]
        self.peaks: list[Peak] = []
        self.finds: list[Find] = []

    def best(self) -> Find:
        """Return the first find that is trusted, or else the likeliest."""
        lost = self._state.status.lost
        for find in self._while_lost() if lost else self._while_seen():
            self.finds.append(find)
            if find.hypothesis.probability >= self._settings.trusted_above:
                break
        return max(self.finds, key=lambda it: it.hypothesis.probability)

    def _while_seen(self) -> Iterator[Find]:
        """Yield the expected object, the one where the view has moved to, and the network's own."""
        models, state = self._models, self._state
        peak = self._best_peak([self.expected])
        # In doubt the network looks wide, but its classifier can learn only from narrow regions.
        wide = state.status is not Status.TRUSTED and state.frames_seen % 2 == 0
        yield self._find(peak, state.box, wide)
        self._follow_camera()
        has_moved = models.distractors.are_apart(self.leads[0], self.expected)
        if has_moved and not (models.network and wide):
            self.peaks = []
            yield self._find(self._best_peak([self.expected]), state.box)
        if models.network:
            find = self._network_find(models.network, state.box)
            first = geometry.distance(self.expected, self.finds[0].peak.pose)
            further = geometry.distance(self.expected, find.peak.pose) - first
            if further < models.network.settings.own_reach:
                yield find
            elif find.hypothesis.probability >= self._settings.trusted_above:
                yield find._replace(on_lead=False)  # It may be a neighbour, and must be confirmed.

    def _while_lost(self) -> Iterator[Find]:
        """Yield the lead, the best find in some new windows, and the network's own box."""
        models, frame, state = self._models, self._frame, self._state
        lead, is_doubted = state.lead or state.box, state.status is Status.DOUBTED
        unmoved = self.expected if is_doubted else lead.pose
        moved = geometry.within(lead.pose + self._follow_camera(), frame.shape)
        self.leads = self._either(moved, unmoved)
        turn = state.frames_unseen % 3
        wide = bool(models.network) and is_doubted and turn > 0
        yield self._find(self._best_peak(self.leads), lead, wide)
        if turn == 0 and not is_doubted:  # It may have come back at another size or angle.
            peaks = self._peaks_in(models.search.neighbours(frame, moved))
            yield self._find(models.distractors.choose(peaks, state), None)
        elif not wide:
            yield from self._elsewhere()
        if models.network:
            yield self._network_find(models.network, None)

    @cached_property
    def _differences(self) -> Image:
        return self._models.motion.differences(self._frame)

    def _follow_camera(self) -> Array:
        """Move the expected pose with the whole view, and return that shift (6,)."""
        shift = self._models.motion.camera_shift(self._frame)
        self.expected = geometry.within(self.expected + shift, self._frame.shape)
        return shift

    def _either(self, moved: Array, unmoved: Array) -> list[Array]:
        """An object moves with the view, unless the camera follows it. Keep both if they differ."""
        return [moved, unmoved] if self._models.distractors.are_apart(moved, unmoved) else [moved]

    def _places(self) -> list[Array]:
        """Return where the target is expected."""
        last = self._state.box.pose if self._state.status.lost else self.expected
        return self._either(self.expected, last)

    def _proposals(self) -> list[Array]:
        search, state, places = self._models.search, self._state, self._places()
        windows = search.proposals(self._frame, state, self.expected, self._differences)
        place = places[state.frames_unseen // 2 % len(places)]
        unwatched = self._models.distractors.are_apart(self.leads[0], place)
        return [*windows, place] if unwatched or not windows else windows

    def _peaks_in(self, windows: list[Array]) -> list[Peak]:
        models = self._models
        recent = dict(zip(models.fitted.cues, self._state.recent.tolist(), strict=True))
        return models.dense.peaks(self._frame, windows, models.dense.unfamiliarity(recent))

    def _best_peak(self, windows: list[Array]) -> Peak:
        self.peaks += self._peaks_in(windows)
        return self._models.distractors.choose(self.peaks, self._state)

    def _elsewhere(self) -> Iterator[Find]:
        """Yield the best proposed object other than the first find's, if there is one."""
        distractors = self._models.distractors
        self.peaks += (peaks := self._peaks_in(self._proposals()))
        if others := distractors.rivals(self.finds[0].peak, peaks):
            yield self._find(distractors.choose(others, self._state), None)

    def _network_find(self, network: NetworkMeasurer, before: Box | None) -> Find:
        """Examine the network's own best box in the region that it saw last."""
        run = self.finds[-1].run or network.run(self._frame, self.expected, self._state, False)
        pose = network.own_pose(self._frame, run, self._state)
        self.peaks += self._peaks_in([pose])
        return self._find(self.peaks[-1].response.peak_in_the_middle(), before, run=run)

    def _is_on_lead(self, pose: Array) -> bool:
        """A find on a doubted lead needs no confirmation, so it must overlap that lead."""
        if self._state.status is Status.DOUBTED:
            return any(geometry.overlap(it, pose) > self._settings.lead_iou for it in self.leads)
        return any(geometry.distance(it, pose) < 1 for it in self.leads)

    def _find(
        self, peak: Peak, before: Box | None, wide: bool = False, run: Run | None = None
    ) -> Find:
        """Measure, fuse and judge the object at a peak.

        Args:
            peak: Where the object is.
            before: Its box a frame ago, or None for an object that was not followed.
            wide: Whether the network is to see a wide region.
            run: A run of the network that shows the object, if there is one already.
        """
        settings, models, frame, state = self._settings, self._models, self._frame, self._state
        rivals = models.distractors.rivals(peak, self.peaks)
        measurements = [dense := models.dense.measure(frame, peak, state)]
        measurements.append(models.colour.measure(frame, dense.pose, rivals))
        if models.network:
            outlined = geometry.displaced(dense.pose, (before or state.box).offset)
            run = run or models.network.run(frame, outlined, state, wide)
            measurements.append(models.network.measure(run, outlined))

        lost = state.status.lost
        on_lead = self._is_on_lead(peak.pose) if lost else before is not None
        cues = judge.motion_cues(frame, self._places(), dense.pose)
        cues |= models.distractors.cues(frame, state, peak, rivals)
        cues |= models.motion.cues(self._differences, frame, dense.pose) if lost else STILL
        cues['doubt'] = on_lead * state.doubt
        for measurement in measurements:
            cues |= measurement.cues
        cues |= judge.drop_cues(settings, state, cues)
        cues['crossed'] = state.frames_alone < models.search.settings.spread_frames
        features = judge.features(settings, models.fitted, state, cues, on_lead)

        unfamiliarity = models.dense.unfamiliarity(cues)
        box = models.fusion.fuse(before and before.offset, measurements, unfamiliarity)
        is_new = state.status is Status.LOST or not on_lead
        unjudged = Hypothesis(box, measurements, cues, features, 0, is_new)
        probability = judge.probability(settings, models.fitted, unjudged)
        return Find(unjudged._replace(probability=probability), peak, run, on_lead)
