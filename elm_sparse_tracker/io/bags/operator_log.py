"""What the operator sent to the node, as far as a bag shows it."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from elm_sparse_tracker.io.bags.boxes import Event, read_boxes
from elm_sparse_tracker.io.bags.messages import DETECTION, DETECTIONS, stamp_of
from elm_sparse_tracker.io.bags.source import BagSource
from elm_sparse_tracker.io.boxes import is_box
from elm_sparse_tracker.io.frame import NANOSECONDS, FrameRange
from elm_sparse_tracker.tracks.detection import Detection, square

_TYPES = {
    'initial_roi': 'sensor_msgs/msg/RegionOfInterest',
    'initial_detection': DETECTION,
    'pick': 'geometry_msgs/msg/PointStamped',
    'select': 'std_msgs/msg/String',
    'remove': 'std_msgs/msg/String',
    'detection': DETECTION,
}
_LATENESS_NS = 500_000_000  # by which the old target's last answer may follow a `select`


class OperatorLog:
    """The messages for some frames. Of several trackers, the one nearest to the camera counts."""

    def __init__(self, source: BagSource, frame_range: FrameRange) -> None:
        self._bag, self._camera, self._span = source.bag, source.topic, source.span(frame_range)
        found = {name: self._bag.topics_named(name, kind) for name, kind in _TYPES.items()}
        every = {topic for topics in found.values() for topic in topics}
        self._nearest = max(map(self._nearness, every), default=0)
        self._topics = {name: self._own(topics)[:1] for name, topics in found.items()}
        if others := every.difference(*self._topics.values()):
            source.warn(f"left out {', '.join(sorted(others))}, as another tracker's")

    def first_boxes(self) -> list[Event]:
        """Return the marks, after the node's choices that may stand in for one of no use."""
        marks, (start_ns, stamp_ns, _) = self._marks, self._span
        usable = (it for it in marks if it.time_ns >= start_ns or it.stamp_ns >= stamp_ns > 0)
        since_ns = min((it.time_ns for it in usable), default=0)
        return [it for it in self._choices if it.time_ns >= since_ns] + marks

    def events(self, click_size: float) -> list[Event]:
        """Return the marks, the commands and the node's choices, in the order of recording."""
        start_ns, _, end_ns = self._span
        sent = self._marks + self._commands + list(self._picks(click_size))
        sent = [it for it in sent + self._choices if start_ns <= it.time_ns < end_ns]
        return sorted(sent, key=lambda it: it.time_ns)

    def answers(self, events: Sequence[Event], detector_topic: str) -> Iterator[Event]:
        """Yield the node's `detections` before each event with an id. They show what it meant."""
        bag, times = self._bag, [event.time_ns for event in events if event.track_id]
        for topic in self._own(bag.topics_named('detections', DETECTIONS)) if times else ():
            if topic == detector_topic and topic[:-1] not in bag.topics_of(DETECTION):
                continue  # These are the detector's, because only the node also has `detection`.
            for answer in read_boxes(bag, topic, is_upright=True):
                if any(0 <= time_ns - answer.time_ns < NANOSECONDS for time_ns in times):
                    yield answer._replace(kind='answer')

    def _nearness(self, topic: str) -> int:
        return len(set(PurePosixPath(topic).parents) & set(PurePosixPath(self._camera).parents))

    def _own(self, topics: list[str]) -> list[str]:
        return [topic for topic in topics if self._nearness(topic) >= self._nearest]

    @cached_property
    def _marks(self) -> list[Event]:
        """Return each usable `initial_roi` and `initial_detection`, in the order of recording."""
        marks = []
        for topic in self._topics['initial_roi']:
            for message in self._bag.messages(topic):
                roi = message.deserialize()
                box = (roi.x_offset, roi.y_offset, roi.width, roi.height)
                marks.append(Event('mark', message.time_ns, 0, [Detection(box)]))
        for topic in self._topics['initial_detection']:
            marks += (event._replace(kind='mark') for event in read_boxes(self._bag, topic))
        usable = (it for it in marks if is_box(it.detections[0].box))
        return sorted(usable, key=lambda it: it.time_ns)

    @cached_property
    def _commands(self) -> list[Event]:
        """Return each `select` and `remove`."""
        return [
            Event(kind, message.time_ns, 0, [], message.deserialize().data)
            for kind in ('select', 'remove')
            for topic in self._topics[kind]
            for message in self._bag.messages(topic)
        ]

    def _picks(self, click_size: float) -> Iterator[Event]:
        """Yield each `pick` with its square."""
        for topic in self._topics['pick']:
            for message in self._bag.messages(topic):
                pick = message.deserialize()
                box = square((pick.point.x, pick.point.y), pick.point.z or click_size)
                yield Event('pick', message.time_ns, stamp_of(pick), [Detection(box)])

    @cached_property
    def _choices(self) -> list[Event]:
        """Return the first `detection` after each choice of a target.

        It has another id, follows an empty `select`, or answers its frame a second time.
        """
        span, choices, last = self._span, list[Event](), Event('', 0, 0, [])
        cleared = [it.time_ns for it in self._commands if it.kind == 'select' and not it.track_id]
        for topic in self._topics['detection']:
            for answer in read_boxes(self._bag, topic, is_upright=True):
                (found,) = answer.detections
                is_early = answer.time_ns < span.start_ns or 0 < answer.stamp_ns < span.stamp_ns
                if not is_box(found.box) or (is_early and not choices):
                    continue
                if (
                    not choices
                    or found.id != last.detections[0].id
                    or any(
                        choices[-1].time_ns < it < answer.time_ns - _LATENESS_NS for it in cleared
                    )
                ):
                    choices.append(answer._replace(kind='choice'))
                elif 0 < answer.stamp_ns == last.stamp_ns:
                    choices.append(answer._replace(kind='second answer'))
                last = answer
        return choices
