"""The boxes recorded in a bag: ground truth and detections."""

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
    """A recorded message of the kind `boxes`, `mark` (a first box), `pick`, `select` or `remove`.

    The node's own messages are of the kind `answer`. A `choice` or a `second answer` to one frame
    may stand in for a click.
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
        if clock(frame) <= clock(self):
            return True
        # A box waits for the first image, but one with the stamp of an earlier image is stale.
        period = clock(following or frame) - clock(frame)
        return frame.index == 0 and (not is_stamped or clock(frame) - clock(self) <= period)

    def is_repeated_after(self, frame: Frame, steps_back: list[tuple[int, int]]) -> bool:
        """Tell whether the images' stamps ran back to this one between a frame and this message."""
        stamps = (stamp for time, stamp in steps_back if frame.time_ns < time <= self.time_ns)
        return any(stamp <= self.stamp_ns for stamp in stamps)


def read_boxes(bag: 'Bag', topic: str, is_upright: bool = False) -> Iterator[Event]:
    """Read single detections or arrays. An array is cut to MAX_DETECTIONS + 1 boxes."""
    for message in bag.messages(topic):
        fields = message.deserialize()
        found = [fields] if message.topic.type == DETECTION else fields.detections
        detections = [detection_of(each, is_upright) for each in found[: MAX_DETECTIONS + 1]]
        yield Event('boxes', message.time_ns, stamp_of(fields), detections)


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
