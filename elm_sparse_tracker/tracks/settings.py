"""The settings for keeping targets. The node offers them as parameters."""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import setting


@dataclass(frozen=True)
class TrackSettings:
    """How many targets to keep, which detections to heed, and when to give up."""

    # fmt: off
    max_targets: int = setting(1, 1, 100, live=True, basic=True,
        doc='Most targets at once. At 1 a new box replaces the target; above 1 it adds one.')
    classes: str = setting('', live=True,
        doc="The classes of a detector's candidates to track, separated by commas; empty takes "
        'all.')
    min_score: float = setting(0.3, 0.0, 1.0, live=True,
        doc='Candidates with a lower score are ignored.')
    confirm_detections: int = setting(2, 1, 100, live=True,
        doc='Detections that a new track needs before it gets an id and is published.')
    lost_timeout: float = setting(15.0, 0.0, 86400.0, live=True, basic=True,
        doc='Seconds of being lost until a target is given up; 0 searches for ever.')
    exit_timeout: float = setting(5.0, 0.0, 86400.0, live=True,
        doc='Seconds until a target that left the image is given up, unless it was ever selected; '
        '0 leaves it to lost_timeout. Longer gives more strangers an old id.')
    threads: int = setting(1, 1, 256, live=True, basic=True,
        doc='Cores to use: by several targets, which are then shared with child processes, and by '
        'BLAS and OpenCV in the whole process.')
    history_duration: float = setting(3.0, 0.0, 600.0, live=True,
        doc='Seconds of frames kept for an initial_detection or candidates that come late.')
    history_megabytes: float = setting(64.0, 0.0, 16384.0, live=True,
        doc='Most memory that those frames may take.')
    catch_up_time: float = setting(1.0, 0.0, 60.0, live=True,
        doc='Seconds spent on the frames since a late box; frames are skipped to fit.')
