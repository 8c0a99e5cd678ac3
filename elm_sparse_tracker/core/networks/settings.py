"""The settings of the network's stage."""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import setting


@dataclass(frozen=True)
class NetworkSettings:
    """The pretrained network, and how much it is listened to."""

    # fmt: off
    weights: str = setting('', basic=True,
        doc="The folder with the network's two files; empty for where `elm-tracker weights` puts "
        'them.')
    verify: bool = setting(True,
        doc='Refuse a file of the published size with another checksum. Unset it for other '
        'weights.')
    interval: int = setting(5, 1, 1000, live=True,
        doc='Most frames between runs. Lower is slower, and follows shape sooner.')
    haste: float = setting(12.0, 0.0, 1000.0, live=True,
        doc='How many frames sooner it runs for each unit of confidence that the filter lacks.')
    doubt_below: float = setting(0.93, 0.0, 1.0, live=True,
        doc='After a frame with a lower score, the network runs at once.')
    probe_interval: int = setting(5, 0, 1000, live=True,
        doc='Runs between those that try another size, once the marked look is gone; 0 for never.')
    classifier_weight: float = setting(14.0, 0.0, 100.0, live=True,
        doc="Weight, in an anchor's odds, of the classifier on the network's features.")
    classifier_threshold: float = setting(0.32, 0.0, 1.0, live=True,
        doc='Below this output the classifier speaks against an anchor. Higher follows fewer '
        'passers-by, and fewer changes of pose.')
    learn_above: float = setting(0.8, 0.0, 1.0, live=True,
        doc='Least agreement of the network with a box that the classifier learns.')
    least_score: float = setting(0.6, 0.01, 0.99, live=True,
        doc="An anchor's score counts from here up.")
    bonus: float = setting(0.53, 0.0, 5.0, live=True,
        doc="What its find adds to the filter's peak there, as a share of the usual peak.")
    support: float = setting(4.5, 0.0, 100.0, live=True,
        doc='Weight, in the score, for a box that the network finds too.')
    resume_support: float = setting(2.0, 0.0, 100.0, live=True,
        doc='The same while the target is lost. Higher takes it back sooner, and more look-alikes '
        'too.')
    objection: float = setting(2.2, 0.0, 100.0, live=True,
        doc='Weight against a box that it does not find, if it usually finds the target.')
    calibration: float = setting(0.75, 0.0, 1.0,
        doc='Share of the difference between its size and the marked one that is taken off later '
        'boxes.')
    position_rate: float = setting(0.85, 0.0, 1.0, live=True,
        doc="Share of the way to the network's centre that the reported box goes in each run.")
    size_rate: float = setting(0.46, 0.0, 1.0, live=True, doc='The same for its width and height.')
    size_share: float = setting(0.9, 0.0, 1.0, live=True,
        doc='Most of the correction of width and height that is reported.')
    position_feedback: float = setting(0.52, 0.0, 1.0, live=True,
        doc='Share of the correction of the centre that the other stages learn in each frame.')
    size_feedback: float = setting(0.17, 0.0, 1.0, live=True,
        doc='Share of the correction of the size that they take over in each frame.')
