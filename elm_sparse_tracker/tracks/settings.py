"""The settings for keeping targets. The node offers them as parameters.

A "size" is the mean side of an object's box, so that one value serves near and far objects.
"""

from dataclasses import dataclass

from elm_sparse_tracker.core.settings import setting


@dataclass(frozen=True)
class TrackSettings:
    """How many targets to keep, which detections to use, how to match them, and when to give up."""

    # fmt: off
    max_targets: int = setting(1, 1, 100, live=True, basic=True,
        doc='Most targets that are published. At 1 a new box replaces the target.')
    max_bystanders: int = setting(60, 0, 300, live=True,
        doc='Most other detected objects that are followed, so that no target is swapped for one.')
    classes: str = setting('', live=True,
        doc="The detector's classes to track, separated by commas; empty takes all.")
    min_score: float = setting(0.3, 0.0, 1.0, live=True,
        doc='Candidates with a lower score are ignored.')
    candidates_size: str = setting('', live=True,
        doc="The size, such as 640x640 or 1x1, in which candidates are given, if not the image's.")
    candidates_fit: str = setting('stretch', choices=('stretch', 'letterbox'), live=True,
        doc='How the detector fitted the image to candidates_size. A letterbox is centred.')
    confirm_detections: int = setting(2, 1, 100, live=True,
        doc='Detections that a new track needs before it gets an id and is published.')
    weak_quantile: float = setting(0.35, 0.0, 1.0, live=True,
        doc="A detection is weak if its score is below this quantile of the detector's last ones.")
    weak_weight: float = setting(0.1, 0.0, 1.0, live=True,
        doc='What a weak detection counts toward an id.')
    part_score: float = setting(0.6, 0.0, 1.0, live=True,
        doc='Of two nested detections of one class, one is weak if it has less than this share of '
        "the other's score. It is probably a part of that object.")
    max_support: float = setting(6.0, 1.0, 1000.0, live=True,
        doc='Each detection adds 1 to the support of a track, up to this, and each miss takes 1.')
    lost_timeout: float = setting(15.0, 0.0, 86400.0, live=True, basic=True,
        doc='Seconds of being lost until a target is given up; 0 searches for ever.')
    exit_timeout: float = setting(5.0, 0.0, 86400.0, live=True,
        doc='Seconds until a target that left the image is given up, unless it was ever selected; '
        '0 leaves it to lost_timeout. Longer gives more strangers an old id.')
    threads: int = setting(1, 1, 256, live=True, basic=True,
        doc='Threads that share the targets, and that BLAS and OpenCV may use in the process.')

    history_duration: float = setting(30.0, 0.0, 600.0, live=True,
        doc='Seconds of frames that are kept for picks and candidates that come late.')
    history_megabytes: float = setting(64.0, 0.0, 16384.0, live=True,
        doc='Most memory for those frames. Once they fill half of it, the older ones become JPEG.')
    history_frames: int = setting(300, 1, 100000, live=True,
        doc='Frames are not compressed if this many fit into history_megabytes as they are.')
    history_side: int = setting(1024, 16, 32768, live=True,
        doc='A frame is halved until its sides are at most this long, before it becomes JPEG.')
    history_quality: int = setting(85, 1, 100, live=True,
        doc='The JPEG quality of those frames.')
    catch_up_time: float = setting(1.0, 0.0, 60.0, live=True,
        doc='Seconds spent on the frames since a late box; frames are skipped to fit.')
    catch_up_step: float = setting(0.12, 0.0, 60.0, live=True,
        doc='Seconds between the frames through which a late bystander is carried forward.')
    stamp_tolerance: float = setting(0.1, 0.0, 60.0, live=True,
        doc='Seconds by which a box may be older than the oldest frame kept.')
    max_stamp_jump: float = setting(1.0, 0.0, 86400.0, live=True,
        doc='A stamp that gains more seconds than this on the arrival is a fault of the clock.')

    detector_timeout: float = setting(3.0, 0.0, 86400.0, live=True,
        doc='Seconds of silence after which a detector sees nothing, or is gone; 0 never. A slow '
        'detector gets the time for max_misses + 1 answers, each of at most this long.')
    max_misses: int = setting(2, 1, 1000, live=True,
        doc='A track that the detector misses this often, and for max_coast_time, is lost, unless '
        'it was ever selected.')
    max_coast_time: float = setting(1.0, 0.0, 600.0, live=True,
        doc='Seconds for which a lost target is looked for along its predicted path.')
    min_track_score: float = setting(0.01, 0.0, 1.0, live=True,
        doc='A box with a lower score is not published.')
    sure_score: float = setting(0.8, 0.0, 1.0, live=True,
        doc='A selected target in the open with a higher score is held, even if the detector '
        'misses it and its colours change.')
    min_detection_rate: float = setting(0.5, 0.0, 1.0, live=True,
        doc='Only the detector brings back a target that it has found in this share of its frames.')
    duplicate_iou: float = setting(0.5, 0.0, 1.0, live=True,
        doc='Two boxes with a higher IoU are on one object.')
    relabel_iou: float = setting(0.7, 0.0, 1.0, live=True,
        doc='Of two detections of different classes with a higher IoU, only the better one counts.')
    match_iou: float = setting(0.3, 0.0, 1.0, live=True,
        doc='A track with a lower IoU with its detection is moved there, not averaged with it.')
    nested_share: float = setting(0.8, 0.0, 1.0, live=True,
        doc='A box lies within another that covers a larger share of it.')
    aside_share: float = setting(0.2, 0.0, 0.5, live=True,
        doc='A mark within a detection is on a part of it if it lies off centre, to one side or '
        'below, by this share of its own width or height.')
    background_ratio: float = setting(5.0, 1.0, 1e6, live=True,
        doc='A box with more times the area of another is its background, and does not hide it.')
    restart_iou: float = setting(0.7, 0.0, 1.0, live=True,
        doc='A tracker with a lower IoU with a clear detection of its target starts afresh, unless '
        'the target was ever selected.')
    occlusion_share: float = setting(0.2, 0.0, 1.0, live=True,
        doc='Nothing is learned from a box of which another covers a larger share.')
    merged_share: float = setting(0.4, 0.0, 1.0, live=True,
        doc='A detection that covers a larger share of another track may span two objects.')
    merged_weight: float = setting(0.3, 0.0, 1.0, live=True,
        doc='The weight of such a detection.')
    hidden_share: float = setting(0.6, 0.0, 1.0, live=True,
        doc='An undetected track is lost at once if others cover a larger share of it.')
    solid_share: float = setting(0.67, 0.0, 1.0, live=True,
        doc="The share of a box's width in which a click is not for another object behind it.")
    detection_time: float = setting(0.45, 0.001, 60.0, live=True,
        doc="Time constant, in seconds, with which a track's box follows its detections. Longer "
        'smooths a noisy detector, and lags an object that comes near fast.')
    cut_share: float = setting(0.12, 0.0, 1.0, live=True,
        doc="A detection that lacks a larger share of a selected target's height at one end shows "
        'a part of it, and does not shorten its box.')
    size_outlier: float = setting(0.4, 0.01, 10.0, live=True,
        doc='A detection whose size differs by this logarithm counts half.')

    speed_deviation: float = setting(1.5, 0.01, 100.0, live=True,
        doc="Standard deviation of an object's velocity, in sizes a second.")
    velocity_time: float = setting(3.0, 0.01, 1000.0, live=True,
        doc='Time constant, in seconds, with which a velocity changes.')
    position_deviation: float = setting(0.1, 0.001, 10.0, live=True,
        doc='Standard deviation of a measured centre, in sizes.')
    crossing_noise: float = setting(0.15, 0.0, 100.0, live=True,
        doc='Further noise of a centre while two tracks cross, in sizes times root seconds.')
    height_deviation: float = setting(0.2, 0.001, 10.0, live=True,
        doc="Standard deviation of the logarithm of a detection's height.")
    motion_gate: float = setting(2.0, 0.0, 1000.0, live=True,
        doc="Largest squared Mahalanobis distance of an occluded track's box from its prediction.")
    tail_freedom: float = setting(4.0, 0.1, 1000.0, live=True,
        doc="Degrees of freedom of the Student's t distribution around a predicted centre.")
    clutter_area: float = setting(100.0, 0.1, 1e6, live=True,
        doc='The area, in square sizes, in which one other object is expected.')
    iou_weight: float = setting(3.0, 0.0, 100.0, live=True,
        doc='Log-likelihood ratio of a match for each unit of IoU above duplicate_iou.')
    class_penalty: float = setting(4.0, 0.0, 100.0, live=True,
        doc='Log-likelihood ratio against a match of different classes.')
    young_hits: float = setting(3.0, 0.0, 1000.0, live=True,
        doc='The evidence for a track with this many detections counts half.')
    flow_side: int = setting(640, 32, 8192, live=True,
        doc='Longest side of the image in which optical flow carries the bystanders.')
    flow_window: int = setting(9, 3, 101, live=True,
        doc='Side of the Lucas-Kanade window, in pixels of that image.')
    camera_min_response: float = setting(0.1, 0.0, 10.0, live=True,
        doc="The scene's optical flow starts at the phase correlation's peak, if that is higher.")
    camera_min_correlation: float = setting(0.5, 0.0, 1.0, live=True,
        doc='The camera counts as still if two views, once aligned, correlate less, as at a cut.')
    camera_twist_gain: float = setting(3.0, 0.0, 1e6, live=True,
        doc='The view has also turned or grown if that fits the flow so many times better.')
    camera_jolt: float = setting(0.4, 0.0, 1000.0, live=True,
        doc="Trackers are moved along when the view's motion changes by more sizes in one frame.")

    appearance_weight: float = setting(15.0, 0.0, 1000.0, live=True,
        doc='Log-likelihood ratio of a match for each unit of similarity above neutral_similarity.')
    appearance_max_gain: float = setting(3.0, 0.0, 100.0, live=True,
        doc='The most that appearance can speak for a match.')
    appearance_max_loss: float = setting(7.0, 0.0, 100.0, live=True,
        doc='The most that appearance can speak against a match.')
    appearance_rate: float = setting(0.05, 0.0, 1.0, live=True,
        doc="Learning rate of a track's colour histograms.")
    appearance_period: float = setting(0.3, 0.0, 60.0, live=True,
        doc='Seconds between those updates, for a target that no detector reports.')
    min_similarity: float = setting(0.55, 0.0, 2.0, live=True,
        doc="A lower similarity rules a box out. 1 is a track's usual similarity to itself.")
    neutral_similarity: float = setting(0.8, 0.01, 2.0, live=True,
        doc='The similarity that speaks neither for nor against a match.')
    reid_similarity: float = setting(0.95, 0.0, 2.0, live=True,
        doc='The similarity that re-identifies a missing target away from its predicted place. '
        "Another object that reaches it is the target's twin.")
    reid_margin: float = setting(0.03, 0.0, 2.0, live=True,
        doc='By how much that similarity must exceed that of every distractor.')
    reid_time: float = setting(2.0, 0.0, 600.0, live=True,
        doc='Seconds after a crossing or a first detection in which ids may still be put right.')
    rival_radius: float = setting(1.5, 0.0, 1000.0, live=True,
        doc='An object that appears within so many sizes of a target may be the real target.')
    swap_threshold: float = setting(0.15, 0.0, 1000.0, live=True,
        doc='After a crossing, the summed lead in similarity by which a target goes to its rival.')
    distractor_memory: float = setting(0.999, 0.0, 1.0, live=True,
        doc="The share of a distractor's similarity that outlasts one of the detector's frames.")
    max_target_speed: float = setting(3.0, 0.0, 1000.0, live=True,
        doc='In sizes a second. A missing target does not come back farther away than this allows.')
    reid_radius: float = setting(4.0, 0.0, 1e6, live=True,
        doc='A missing target comes back within so many sizes of its last or predicted place.')
    path_radius: float = setting(1.5, 0.0, 1e6, live=True,
        doc='A selected target comes back only within so many sizes of its path. One that walked '
        'out may be as far inside as it can move before a slow detector sees it.')
    return_timeout: float = setting(5.0, 0.0, 86400.0, live=True,
        doc='Seconds after which a selected target that the detector has found no longer comes '
        'back. Its path is stale by then, and a stranger may have come the same way.')
    reid_growth: float = setting(0.2, 0.0, 100.0, live=True,
        doc="The logarithm of a missing target's height may be off by two height_deviations, and "
        'by this much more for each second.')
    edge_margin: float = setting(0.75, 0.0, 100.0, live=True,
        doc='An object leaves within so many widths of the edge, and enters within twice as many.')
    pixels_votes: int = setting(4, 1, 100000, live=True,
        doc='Candidates are refused after so many messages with half of them outside the image.')
    pixels_boxes: int = setting(100, 0, 1000, live=True,
        doc='Distinct candidates after which it is settled whether they are in other pixels.')
    pixels_min_side: float = setting(16.0, 0.0, 32768.0, live=True,
        doc='A candidate with a shorter side, in pixels, is not tested for that.')
    pixels_noise: float = setting(3.0, 0.01, 255.0, live=True,
        doc='Grey levels added to the contrast of a box with its surround, to outweigh noise.')
    pixels_max_gain: float = setting(2.0, 0.0, 1000.0, live=True,
        doc='N candidates are refused if other pixels gain root N times this in log contrast.')
    max_slip: float = setting(3.0, 0.01, 1e6, live=True,
        doc='A lone candidate is refused once it has gone so many sizes, and left its pixels '
        'behind all the way.')
    slip_distance: float = setting(0.35, 0.0, 2.0, live=True,
        doc='A lone candidate has slipped if its pixels lie so many sizes away from its later box.')
    slip_correlation: float = setting(0.8, 0.0, 1.0, live=True,
        doc='Least normalised correlation with which those pixels count as found.')
