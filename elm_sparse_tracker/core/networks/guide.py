"""The network as two stages: it proposes a window, and it outlines and backs the choice."""

import dataclasses

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.frames import PreparedFrame
from elm_sparse_tracker.core.geometry import CENTER
from elm_sparse_tracker.core.networks.correction import Correction, weakness
from elm_sparse_tracker.core.networks.finder import Finder
from elm_sparse_tracker.core.networks.probe import SizeProbe
from elm_sparse_tracker.core.networks.record import Record
from elm_sparse_tracker.core.networks.settings import NetworkSettings
from elm_sparse_tracker.core.proposals.search import Plan, Window
from elm_sparse_tracker.core.stages import Candidates, Choice, Chooser, Component, Proposal, Verdict

_LEAD_SCORE = 0.45
_ALONE = 0.7
"""With less selectivity, a larger size may gain only because it takes in a passer-by."""
_CALM_CONFIDENCE = 0.92
_JUMP_HASTE = 5.0
"""Frames by which a jump of one target size brings the next run forward."""
_FRESHNESS = 0.86
"""Share of a run's support that outlasts each frame."""


class NetworkGuide(Component[NetworkSettings]):
    """Wraps a search and a chooser. The ELM and the sparse fit still judge every box."""

    _age: int
    """Frames since the last run."""
    _urgency: float
    """The same, counting more for each frame in which the filter wavered."""
    _doubt: bool
    _lost: bool
    _in_sweep: bool
    _lead: Array | None

    def __init__(
        self,
        settings: NetworkSettings,
        search: Proposal[Plan],
        chooser: Chooser,
        frame: PreparedFrame,
        pose: Array,
    ) -> None:
        self.settings = settings
        self._search, self._chooser = search, chooser
        self._finder = Finder(settings, frame, pose)
        self._match = self._finder.match(pose)
        self._correction = Correction(settings, pose, self._match)
        self._record, self._probe = Record(self._match.other_score), SizeProbe(self._finder)
        self.relocate(frame, pose)

    def propose(self, frame: PreparedFrame, pose: Array, steps: int) -> Plan:
        """Add a window on the network's find: in doubt, or if the filter finds nothing good."""
        plan = self._search.propose(frame, pose, steps)
        self._age, self._expected = self._age + 1, plan.expected
        near = Window(plan.expected, focused=True)
        if not self._doubt:
            return dataclasses.replace(
                plan, reserve=lambda: plan.reserve() + self._find(frame, near)
            )
        # While lost, it stays with a lead, which could not be confirmed without its support.
        # Otherwise every other run is in the newest tile of the sweep.
        if self._lead is not None:
            near = Window(self._lead, focused=True)
        elif self._in_sweep:
            near = plan.windows[-1]
        return dataclasses.replace(plan, windows=plan.windows + self._find(frame, near))

    def choose(self, frame: PreparedFrame, candidates: Candidates) -> Choice:
        """Give the choice the network's outline, and its support."""
        settings, choice = self.settings, self._chooser.choose(frame, candidates)
        self._urgency += 1 + _JUMP_HASTE * choice.evidence.jump
        self._urgency += settings.haste * max(_CALM_CONFIDENCE - choice.confidence, 0)
        pose = choice.pose.copy()
        if self._age and self._urgency >= settings.interval:
            # A weak filter slides onto the background, and must not take the network along.
            pose[CENTER] += min(2 * weakness(choice), 1) * (self._expected - pose)[CENTER]
            self._run(frame, pose)
        match = None
        if not self._age:
            self._match = match = self._finder.match(pose + self._correction.pixels(pose))
            self._urgency = 0.0
        choice = self._correction.apply(settings, frame, choice, match, self._record.selectivity)
        evidence = dataclasses.replace(choice.evidence, support=self._support())
        return dataclasses.replace(choice, evidence=evidence)

    def learn(self, frame: PreparedFrame, choice: Choice, verdict: Verdict) -> None:
        """Keep the correction of a believed choice, and learn from the run on it."""
        self._lost = verdict.lost
        self._doubt = verdict.lost or verdict.score < self.settings.doubt_below
        self._in_sweep = verdict.lost and not self._in_sweep
        self._lead = choice.pose if verdict.lost and verdict.score > _LEAD_SCORE else None
        if verdict.believed:
            self._correction.accept()
            if not self._age:
                self._learn_from_run(frame, choice, verdict.sure)

    def relocate(self, frame: PreparedFrame, pose: Array) -> None:
        """Take the given box as the outline."""
        self._correction.reset()
        self._match = self._match._replace(agreement=1.0)
        self._age, self._urgency = 0, 0.0
        self._doubt, self._lost, self._in_sweep, self._lead = False, False, False, None

    def _learn_from_run(self, frame: PreparedFrame, choice: Choice, sure: bool) -> None:
        settings, match = self.settings, self._match
        self._doubt |= self._record.prefers_another(match.agreement, match.other_score)
        self._record.follow(match.agreement, match.other_score)
        if self._record.selectivity > _ALONE:
            self._correction.grow(self._probe.growth(settings.probe_interval, frame, choice, match))
        if sure and match.agreement >= settings.learn_above:
            self._finder.learn(choice.pose + choice.outline)

    def _run(self, frame: PreparedFrame, pose: Array) -> None:
        self._finder.run(self.settings, frame, pose + self._correction.pixels(pose))
        self._age = 0

    def _find(self, frame: PreparedFrame, window: Window) -> list[Window]:
        """Run the network around a window, and return one on its best box if that is good."""
        self._run(frame, window.pose)
        center, sureness = self._finder.best()
        if not sureness:
            return []
        pose = window.pose.copy()
        pose[CENTER] = center - self._correction.pixels(pose)[CENTER]
        bonus = self.settings.bonus * sureness * self._record.selectivity**1.5
        return [Window(geometry.within(pose, frame.shape), True, window.weight, bonus)]

    def _support(self) -> float:
        """Among rivals, a box that goes on from the last one says more than a new find."""
        settings, record, agreement = self.settings, self._record, self._match.agreement
        if self._lost:
            weight = settings.resume_support * record.selectivity**0.8
        else:
            weight = settings.support * record.selectivity**0.4 * _FRESHNESS**self._age
        return weight * agreement - settings.objection * record.shortfall(agreement)
