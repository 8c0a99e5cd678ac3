"""The boxes and commands recorded in a bag: ground truth, detections and what the operator sent."""

import itertools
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
from elm_sparse_tracker.tracks.detection import MAX_DETECTIONS, Detection

if TYPE_CHECKING:
    from elm_sparse_tracker.io.bags.reader import Bag

_NODE_TOPICS = ('initial_detection', 'detection', 'detections')
_TRUTH_NAME = re.compile(r'truth|(?<![a-z])gt(?![a-z])', re.IGNORECASE)


class Event(NamedTuple):
    """A recorded message of the kind `boxes`, `mark` (a first box), `select` or `remove`."""

    kind: str
    time_ns: int
    stamp_ns: int
    """0 if it has none."""
    detections: list[Detection]
    track_id: str = ''

    def belongs_to(self, frame: Frame, following: Frame | None) -> bool:
        """Tell whether `frame` has this stamp or, without one, was the newest at the time."""
        clock = attrgetter('stamp_ns' if self.stamp_ns and frame.stamp_ns else 'time_ns')
        has_begun = frame.index == 0 or clock(frame) <= clock(self)
        return has_begun and (following is None or clock(self) < clock(following))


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


def read_first_answer(bag: 'Bag') -> list[Event]:
    """Return the node's first `detection` as a mark, for a target that was clicked on."""
    topics = bag.topics_named('detection', DETECTION)[:1]
    firsts = (it for topic in topics for it in itertools.islice(read_boxes(bag, topic, True), 1))
    return [it._replace(kind='mark') for it in firsts if is_box(it.detections[0].box)]


def read_commands(bag: 'Bag') -> list[Event]:
    """Return each `select` and `remove`."""
    return [
        Event(kind, message.time_ns, 0, [], message.deserialize().data)
        for kind in ('select', 'remove')
        for topic in bag.topics_named(kind, 'std_msgs/msg/String')
        for message in bag.messages(topic)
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
