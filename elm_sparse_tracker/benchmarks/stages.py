"""Time each stage of a frame, and the lower bound ("floor") set by FFTs and matrix products."""

import cProfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from elm_sparse_tracker import Tracker
from elm_sparse_tracker.benchmarks.speed import SpeedJob
from elm_sparse_tracker.core.decision.pipeline import DensePipeline
from elm_sparse_tracker.evaluation.tables import figure, markdown
from elm_sparse_tracker.io.clips import open_clip
from elm_sparse_tracker.io.frame import Frame

_STAGES = {
    'camera': ['camera.follow'],
    'propose': [
        'particles.propose',
        'search.proposals',
        'motion.camera_shift',
        'motion.differences',
    ],
    'filter': ['filter.keep_best', 'dense.peaks'],
    'choose': ['chooser.choose', 'dense.measure', 'colour.measure'],
    'network': ['network.run', 'network.measure'],
    'learn': ['tracker.conclude'],
    'total': ['tracker.update'],
}
"""The methods that each column times, as far as a tracker has them."""
_FLOOR = ('rfft2', 'everywhere', 'admm_step', 'cosines_around', 'core_lengths', 'rounded_product')
"""The kernels that are nearly all Fourier transforms and products."""

Times = dict[str, float]


def time_stages(job: SpeedJob) -> dict[str, Times]:
    """Return each preset's seconds by stage on one video, with the number of frames."""
    with open_clip(job.recording) as clip:
        first, *frames = clip
    times = {}
    for spec in job.specs:
        if isinstance(tracker := spec.create(job.seed), Tracker):
            tracker.init(first.image, clip.box, first.seconds)
            floor = _floor(tracker, frames)
            tracker.init(first.image, clip.box, first.seconds)
            times[spec.name] = {**_by_stage(tracker, frames), 'floor': floor, 'frames': len(frames)}
    return times


def stage_table(videos: Sequence[dict[str, Times]]) -> str:
    """Show the mean milliseconds a frame."""
    columns, rows = [*_STAGES, 'floor'], []
    for name in videos[0]:
        sums = {
            key: sum(video[name].get(key, 0) for video in videos) for key in [*columns, 'frames']
        }
        rows.append(
            [name, *(figure(1000 * sums[it] / max(sums['frames'], 1), '.2f') for it in columns)]
        )
    return markdown(['ms', *columns], rows)


def _by_stage(tracker: Tracker, frames: list[Frame]) -> Times:
    seconds: Any = Counter()

    def timed(column: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.process_time()
            result = method(*arguments)
            seconds[column] += time.process_time() - start
            return result

        return call

    camera, pipeline, _ = tracker.stages
    parts = pipeline.models._asdict() if isinstance(pipeline, DensePipeline) else vars(pipeline)
    parts = {'tracker': tracker, 'camera': camera, **parts}
    for column, methods in _STAGES.items():
        for part, name in (it.split('.') for it in methods):
            if owner := parts.get(part):
                setattr(owner, name, timed(column, getattr(owner, name)))
    for frame in frames:
        tracker.update(frame.image, frame.seconds)
    return dict(seconds)


def _floor(tracker: Tracker, frames: list[Frame]) -> float:
    """Return the seconds in Fourier transforms, correlations, the network and the hidden layer."""
    with cProfile.Profile(time.process_time) as profile:
        for frame in frames:
            tracker.update(frame.image, frame.seconds)
    seconds = 0.0
    for entry in profile.getstats():
        code = entry.code
        name = code if isinstance(code, str) else f'{code.co_filename}.{code.co_name}>'
        if 'elm_sparse_tracker' in name and name.endswith(tuple(f'.{it}>' for it in _FLOOR)):
            seconds += entry.totaltime
        elif isinstance(code, str) and 'onnxruntime' in name:
            seconds += entry.inlinetime
    return seconds
