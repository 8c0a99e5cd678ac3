"""The tracker: one path for a frame, whichever stages the configuration chose."""

from collections.abc import Sequence
from dataclasses import replace

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.builder import Pipeline, build_pipeline
from elm_sparse_tracker.core.clock import FrameClock, check_stamp
from elm_sparse_tracker.core.config import TrackerConfig, read_group
from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.frames import PreparedFrame, prepare
from elm_sparse_tracker.core.padding import BoxSettings, padding_for
from elm_sparse_tracker.core.stages import Choice, Verdict

Picture = Array | PreparedFrame


class Tracker:
    """Follows one target. Bad input raises ValueError and leaves the tracker as it was.

    ``locate``, ``conclude``, ``rivalry`` and ``stages`` are internal.
    """

    def __init__(self, config: TrackerConfig | None = None) -> None:
        self._stages: Pipeline | None = None
        self.rivalry = 0.0
        """How near the best other place lately came to the target: 0 to about 1."""
        self.reconfigure(TrackerConfig.preset() if config is None else config)

    @property
    def config(self) -> TrackerConfig:
        """The configuration that was last given."""
        return self._config

    def init(self, image: Picture, box: Sequence[float], stamp: float | None = None) -> Estimate:
        """Start on ``box`` (x, y, w, h) in a BGR or grey image, forgetting any earlier target.

        A box partly outside the image is clipped; an empty one, or one wholly outside, is refused.
        """
        frame = self._image = prepare(image)
        check_stamp(stamp)
        pose = geometry.from_box(box, frame)
        padding = padding_for(pose, read_group(self._config.values(), BoxSettings))
        self._stages = build_pipeline(self._config, frame, pose + padding)
        self._pose, self._padding = pose + padding, padding
        self._outline: Array | float = 0.0
        self._shape, self._clock = frame.shape[:2], FrameClock(stamp)
        return geometry.to_estimate(pose, score=1.0)

    def update(self, image: Picture, stamp: float | None = None) -> Estimate:
        """Find the target in the next image. Stamps, in seconds, reveal dropped frames."""
        self._locate(image, stamp)
        return self.conclude()

    def locate(self, image: Picture, stamp: float | None = None) -> Estimate:
        """Do the first half of ``update``: find the target, and learn nothing yet."""
        self._locate(image, stamp)
        return self._estimate(self._located[-1])

    def conclude(self, *, accept: bool = True, learn: bool = True) -> Estimate:
        """Do the second half: move to what ``locate`` found, and learn from it.

        Without ``accept`` the find is known to be another object, and the target is lost.
        """
        frame, choice, verdict = self._located
        del self._located
        if not accept:
            verdict = Verdict(0.0, believed=False, lost=True, sure=False)
        elif not learn:
            verdict = replace(verdict, sure=False, trusted=False)
        for component in self.stages.components:
            component.learn(frame, choice, verdict)
            if verdict.lost:
                component.roll_back()
        if verdict.believed:
            self._pose, self._outline = self._found
        return self._estimate(verdict)

    def correct(self, image: Picture, box: Sequence[float]) -> Estimate:
        """Move the target to ``box`` in the image last given, keeping what was learned."""
        stages = self.stages
        frame = stages.camera.corrected(prepare(image))
        pose = geometry.from_box(box, frame)
        self._shape, self._pose, self._outline = frame.shape[:2], pose + self._padding, 0.0
        for component in stages.components:
            component.relocate(frame, self._pose)
        return geometry.to_estimate(pose, score=1.0)

    def measure(self, box: Sequence[float]) -> None:
        """Fuse a detector's ``box`` on the target, in the image last given, with the estimate."""
        seen = geometry.from_box(box, self._image) + self._padding
        seen[geometry.ANGLE] = self._pose[geometry.ANGLE]
        self._pose = (self._pose + seen) / 2

    def reconfigure(self, config: TrackerConfig) -> None:
        """Apply the live settings to the current target, and the rest from the next ``init``."""
        if not isinstance(config, TrackerConfig):
            raise ValueError(f'the configuration must be a TrackerConfig, not {config!r}')
        self._config = config
        if self._stages is not None:
            self._stages.retune(config)

    @property
    def stages(self) -> Pipeline:
        """The current target's stages."""
        if self._stages is None:
            raise ValueError('there is no target: call init first')
        return self._stages

    def _locate(self, image: Picture, stamp: float | None) -> None:
        stages = self.stages
        frame = self._image = prepare(image)
        check_stamp(stamp)
        self._follow_resolution(frame)
        frame, self._pose = stages.camera.follow(frame, self._pose)

        proposed = stages.proposal.propose(frame, self._pose, self._clock.advance(stamp))
        candidates = stages.filter.keep_best(frame, proposed)
        choice = stages.chooser.choose(frame, candidates)
        verdict = stages.judge.judge(frame, choice)

        self._located: tuple[PreparedFrame, Choice, Verdict] = frame, choice, verdict
        self._found = geometry.confined(choice.pose, frame), choice.outline
        self.rivalry = choice.evidence.rivalry

    def _estimate(self, verdict: Verdict) -> Estimate:
        pose, outline = self._found if verdict.believed else (self._pose, self._outline)
        pose = geometry.within(pose + outline - self._padding, self._shape)
        return geometry.to_estimate(pose, verdict.score, verdict.lost, verdict.believed)

    def _follow_resolution(self, frame: PreparedFrame) -> None:
        """Take a frame of another size to show the same view."""
        if frame.shape[:2] != self._shape:
            rescaled = geometry.rescaled(self._pose, geometry.extent(frame) / self._shape[::-1])
            self._pose, self._shape = geometry.confined(rescaled, frame), frame.shape[:2]
