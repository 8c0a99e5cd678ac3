"""The boxes and commands recorded in a bag: ground truth, detections and what the operator sent."""

import re
from collections.abc import Iterator
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from elm_sparse_tracker.core.estimate import Box
from elm_sparse_tracker.io.bags.detections import detection_of
from elm_sparse_tracker.io.bags.messages import DETECTION, DETECTIONS, stamp_of
from elm_sparse_tracker.io.boxes import is_box
from elm_sparse_tracker.io.frame import Frame
from elm_sparse_tracker.io.ground_truth import ABSENT, GroundTruth
from elm_sparse_tracker.tracks.detection import MAX_DETECTIONS, Detection, square

if TYPE_CHECKING:
    from elm_sparse_tracker.io.bags.reader import Bag

_NODE_TOPICS = ('initial_detection', 'detection', 'detections')
_TRUTH_NAME = re.compile(r'truth|(?<![a-z])gt(?![a-z])', re.IGNORECASE)
_LATENESS_NS = 500_000_000  # by which the old target's last answer may follow a new choice


class Event(NamedTuple):
    """A recorded message of the kind `boxes`, `mark` (a first box), `pick`, `select` or `remove`.

    The node's own messages are of the kind `answer`, or `choice` if one stands in for a click.
    """

    kind: str
    time_ns: int
    stamp_ns: int
    """0 if it has none."""
    detections: list[Detection]
    track_id: str = ''

    def belongs_to(self, frame: Frame, following: Frame | None) -> bool:
        """Tell whether `frame` has this stamp or, without one, was the newest at the time."""
        is_stamped = self.stamp_ns and frame.stamp_ns
        clock = attrgetter('stamp_ns' if is_stamped else 'time_ns')
        if following is not None and clock(self) >= clock(following):
            return False
        if frame.index or clock(frame) <= clock(self):
            return clock(frame) <= clock(self)
        # A box waits for the first image, but one with the stamp of an earlier image is stale.
        period = clock(following or frame) - clock(frame)
        return not is_stamped or clock(frame) - clock(self) <= period

    def is_repeated_after(self, frame: Frame, steps_back: list[tuple[int, int]]) -> bool:
        """Tell whether the images' stamps ran back to this one between a frame and this message."""
        stamps = (stamp for time, stamp in steps_back if frame.time_ns < time <= self.time_ns)
        return any(stamp <= self.stamp_ns for stamp in stamps)


def read_boxes(bag: 'Bag', topic: str, is_upright: bool = False) -> Iterator[Event]:
    """Read Detection2D or Detection2DArray. An array is cut to MAX_DETECTIONS + 1 boxes."""
    for message in bag.messages(topic):
        fields = message.deserialize()
        found = fields.detections if message.topic.type == DETECTIONS else [fields]
        detections = [detection_of(each, is_upright) for each in found[: MAX_DETECTIONS + 1]]
        yield Event('boxes', message.time_ns, stamp_of(fields), detections)


def read_marks(bag: 'Bag') -> list[Event]:
    """Return each usable `initial_roi` and `initial_detection`, in the order of recording."""
    marks = []
    for topic in bag.topics_named('initial_roi', 'sensor_msgs/msg/RegionOfInterest'):
        for message in bag.messages(topic):
            roi = message.deserialize()
            box = (roi.x_offset, roi.y_offset, roi.width, roi.height)
            marks.append(Event('mark', message.time_ns, 0, [Detection(box)]))
    for topic in bag.topics_named('initial_detection', DETECTION):
        marks += (event._replace(kind='mark') for event in read_boxes(bag, topic))
    return sorted((it for it in marks if is_box(it.detections[0].box)), key=lambda it: it.time_ns)


def read_choices(bag: 'Bag', start_ns: int = 0) -> Iterator[tuple[Event, int]]:
    """Yield the first `detection` of each target in turn, from a time on.

    With it comes the time of the `detection` before it, or that start.
    """
    last_id, last_ns = None, start_ns
    for topic in bag.topics_named('detection', DETECTION)[:1]:
        for answer in read_boxes(bag, topic, is_upright=True):
            (found,) = answer.detections
            if answer.time_ns >= start_ns and is_box(found.box):
                if found.id != last_id:
                    yield answer._replace(kind='choice'), last_ns
                last_id, last_ns = found.id, answer.time_ns


def read_commands(bag: 'Bag', click_size: float) -> list[Event]:
    """Return each `pick`, with its square, and each `select` and `remove`."""
    commands = [
        Event(kind, message.time_ns, 0, [], message.deserialize().data)
        for kind in ('select', 'remove')
        for topic in bag.topics_named(kind, 'std_msgs/msg/String')
        for message in bag.messages(topic)
    ]
    for topic in bag.topics_named('pick', 'geometry_msgs/msg/PointStamped'):
        for message in bag.messages(topic):
            point = (fields := message.deserialize()).point
            box = square((point.x, point.y), point.z or click_size)
            commands.append(Event('pick', message.time_ns, stamp_of(fields), [Detection(box)]))
    return commands


def read_operator(bag: 'Bag', click_size: float, start_ns: int, has_box: bool) -> list[Event]:
    """Return the marks and commands from a time on, and the choices that no box explains.

    `has_box` says that a target starts at that time already.
    """
    sent = [it for it in read_marks(bag) + read_commands(bag, click_size) if it.time_ns >= start_ns]
    times = [it.time_ns for it in sent if it.detections] + [start_ns] * has_box
    return sent + [
        choice
        for choice, since_ns in read_choices(bag, start_ns)
        if not any(since_ns - _LATENESS_NS <= time <= choice.time_ns for time in times)
    ]


def find_truth_topic(bag: 'Bag') -> str | None:
    """Return the one topic named like ground truth, or else the one other Detection2D topic."""
    named = [topic for topic in bag.topics_of(DETECTION, DETECTIONS) if _TRUTH_NAME.search(topic)]
    foreign = [it for it in bag.topics_of(DETECTION) if it.rpartition('/')[2] not in _NODE_TOPICS]
    candidates = named or foreign
    return candidates[0] if len(candidates) == 1 else None


def read_truth(bag: 'Bag', topic: str) -> GroundTruth:
    """Read a Detection2D or Detection2DArray topic. An empty box or array means "absent"."""
    topic, labels = bag.find_topic(topic, DETECTION, DETECTIONS), dict[int, Box]()
    for event in read_boxes(bag, topic, is_upright=True):
        for box in [each.box for each in event.detections if is_box(each.box)] or [ABSENT]:
            if labels.setdefault(event.stamp_ns, box) != box:
                raise ValueError(f'{topic} has different boxes under the stamp {event.stamp_ns} ns')
    return GroundTruth(topic, list(labels), list(labels.values()), by_stamp=True)
