"""The tracker: one path for a frame, whichever stages the configuration chose."""

from collections.abc import Sequence

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array, Image
from elm_sparse_tracker.core.clock import FrameClock, check_stamp
from elm_sparse_tracker.core.config import TrackerConfig, read_group
from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.frames import as_frame
from elm_sparse_tracker.core.padding import BoxSettings, padding_for
from elm_sparse_tracker.core.pipeline import Pipeline, build_pipeline


class Tracker:
    """Follows one target. Bad input raises ValueError and leaves the tracker as it was."""

    def __init__(self, config: TrackerConfig | None = None) -> None:
        self._stages: Pipeline | None = None
        self.reconfigure(TrackerConfig.preset() if config is None else config)

    @property
    def config(self) -> TrackerConfig:
        """The configuration that was last given."""
        return self._config

    def init(self, image: Array, box: Sequence[float], stamp: float | None = None) -> Estimate:
        """Start on ``box`` (x, y, w, h) in a BGR or grey image, forgetting any earlier target.

        A box partly outside the image is clipped; an empty one, or one wholly outside, is refused.
        """
        frame = as_frame(image)
        check_stamp(stamp)
        pose = geometry.from_box(box, frame)
        padding = padding_for(pose, read_group(self._config.values(), BoxSettings))
        self._stages = build_pipeline(self._config, frame, pose + padding)
        self._pose, self._padding = pose + padding, padding
        self._extent, self._clock = geometry.extent(frame), FrameClock(stamp)
        return geometry.to_estimate(pose, score=1.0, lost=False)

    def update(self, image: Array, stamp: float | None = None) -> Estimate:
        """Find the target in the next image. Stamps, in seconds, reveal dropped frames."""
        stages = self._stages
        if stages is None:
            raise ValueError('there is no target: call init before update')
        frame = as_frame(image)
        check_stamp(stamp)
        self._follow_resolution(frame)

        proposed = stages.proposal.propose(frame, self._pose, self._clock.advance(stamp))
        candidates = stages.filter.keep_best(frame, proposed)
        choice = stages.chooser.choose(frame, candidates)
        verdict = stages.judge.judge(frame, choice)
        for learner in stages.learners:
            learner.learn(frame, choice, verdict)

        if verdict.believed:
            self._pose = geometry.confined(choice.pose, frame)
        return geometry.to_estimate(self._pose - self._padding, verdict.score, verdict.lost)

    def reconfigure(self, config: TrackerConfig) -> None:
        """Apply the live settings to the current target, and the rest from the next ``init``."""
        if not isinstance(config, TrackerConfig):
            raise ValueError(f'the configuration must be a TrackerConfig, not {config!r}')
        self._config = config
        if self._stages is not None:
            self._stages.retune(config)

    def _follow_resolution(self, frame: Image) -> None:
        """Take a frame of another size to show the same view."""
        extent = geometry.extent(frame)
        if (extent != self._extent).any():
            rescaled = geometry.rescaled(self._pose, extent / self._extent)
            self._pose, self._extent = geometry.confined(rescaled, frame), extent
