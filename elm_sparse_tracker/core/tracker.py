"""The tracker of one target, whichever stages the configuration chose."""

from collections.abc import Sequence

from elm_sparse_tracker.core import geometry
from elm_sparse_tracker.core.arrays import Array
from elm_sparse_tracker.core.builder import Stages, build_stages
from elm_sparse_tracker.core.clock import FrameClock, check_stamp
from elm_sparse_tracker.core.config import TrackerConfig, read_group
from elm_sparse_tracker.core.estimate import Estimate
from elm_sparse_tracker.core.frames import PreparedFrame, prepare
from elm_sparse_tracker.core.padding import BoxSettings, padding_for
from elm_sparse_tracker.core.stages import Result, Status

Picture = Array | PreparedFrame


class Tracker:
    """Follows one target. Bad input raises ValueError and leaves the tracker as it was.

    ``locate``, ``conclude``, ``measure``, ``rivalry``, ``padding`` and ``stages`` are internal.
    """

    def __init__(self, config: TrackerConfig | None = None) -> None:
        self._stages: Stages | None = None
        self.reconfigure(TrackerConfig.preset() if config is None else config)

    @property
    def config(self) -> TrackerConfig:
        """The configuration that was last given."""
        return self._config

    @property
    def rivalry(self) -> float:
        """The best other peak in view, as a share of the target's: 0 to about 1."""
        return 0 if self._stages is None else self._stages.pipeline.rivalry

    @property
    def stages(self) -> Stages:
        """The current target's stages."""
        if self._stages is None:
            raise ValueError('there is no target: call init first')
        return self._stages

    def init(self, image: Picture, box: Sequence[float], stamp: float | None = None) -> Estimate:
        """Start on a target, and forget any earlier one.

        Args:
            image: A BGR or grey image.
            box: The target's (x, y, w, h). It is clipped to the image.
            stamp: The image's time in seconds, if it is known.

        Returns:
            The clipped box, with a score of 1.

        Raises:
            ValueError: The box is empty or outside the image, or weights are missing.
        """
        frame = prepare(image)
        check_stamp(stamp)
        pose = geometry.from_box(box, frame)
        padding = padding_for(pose, read_group(self._config.values(), BoxSettings))
        self._stages = build_stages(self._config, frame, pose + padding)
        self.padding, self._shape, self._clock = padding, frame.shape[:2], FrameClock(stamp)
        return geometry.to_estimate(pose, score=1.0)

    def update(self, image: Picture, stamp: float | None = None) -> Estimate:
        """Find the target in the next image.

        Args:
            image: A BGR or grey image. One of another size is taken to show the same view.
            stamp: The image's time in seconds. Stamps reveal dropped frames.

        Returns:
            The target's box and score, or its last box flagged as lost.

        Raises:
            ValueError: The image is not one, or ``init`` was not called.
        """
        self.locate(image, stamp)
        return self.conclude()

    def locate(self, image: Picture, stamp: float | None = None) -> Estimate:
        """Do the first half of ``update``: find the target, and learn nothing yet."""
        (camera, pipeline, _), frame = self.stages, prepare(image)
        check_stamp(stamp)
        pose = pipeline.pose
        if frame.shape[:2] != self._shape:
            rescaled = geometry.rescaled(pose, geometry.extent(frame) / self._shape[::-1])
            pose, self._shape = geometry.confined(rescaled, frame), frame.shape[:2]
        frame, pose = camera.follow(frame, pose)
        if pose is not pipeline.pose:
            pipeline.carry(pose)
        self._frame = frame
        return self._estimate(pipeline.locate(frame, self._clock.advance(stamp)))

    def conclude(self, *, accept: bool = True, learn: bool = True) -> Estimate:
        """Do the second half: move to what ``locate`` found, and learn from it.

        Without ``accept`` the find is known to be another object. That loses the target, as does a
        cut to another view.
        """
        accept = accept and not self.stages.camera.has_cut
        most = (Status.TRUSTED if learn else Status.UNCERTAIN) if accept else Status.LOST
        result = self.stages.pipeline.conclude(self._frame, most)
        del self._frame
        return self._estimate(result)

    def correct(self, image: Picture, box: Sequence[float]) -> Estimate:
        """Move the target to ``box`` in the image last given, keeping what was learned."""
        (camera, pipeline, _), frame = self.stages, prepare(image)
        pose, self._shape = geometry.from_box(box, frame), frame.shape[:2]
        pipeline.correct(camera.follow(frame, pose)[0], pose + self.padding)
        return geometry.to_estimate(pose, score=1.0)

    def measure(self, box: Sequence[float]) -> None:
        """Take ``box`` for the one reported in the last image, and offset the later ones alike."""
        self.stages.pipeline.measure(geometry.upright(box) + self.padding)

    def reconfigure(self, config: TrackerConfig) -> None:
        """Apply the live settings to the current target, and the rest from the next ``init``."""
        if not isinstance(config, TrackerConfig):
            raise ValueError(f'the configuration must be a TrackerConfig, not {config!r}')
        self._config = config
        if self._stages is not None:
            self._stages.retune(config)

    def _estimate(self, result: Result) -> Estimate:
        pose = geometry.within(result.pose - self.padding, self._shape)
        lost, measured = result.status.lost, result.status.seen
        return geometry.to_estimate(pose, result.score, lost, measured)
