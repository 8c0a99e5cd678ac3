"""What the operator sent to the node, as far as a bag shows it."""

from collections.abc import Iterator, Sequence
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
_LATENESS_NS = 500_000_000  # by which the old target's last answer may follow a new choice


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
        """Return the marks that may lie in the frames, or else the node's choices."""
        marks, span = self._marks(), self._span
        usable = (it.time_ns >= span.start_ns or it.stamp_ns >= span.stamp_ns > 0 for it in marks)
        return marks if any(usable) else [choice for choice, _ in self._choices()]

    def events(self, click_size: float, has_box: bool) -> list[Event]:
        """Return the marks and commands, and the node's choices that no box explains.

        `has_box` says that a target starts in the first frame anyway.
        """
        start_ns, _, end_ns = self._span
        sent = [it for it in self._marks() + self._commands(click_size) if it.time_ns >= start_ns]
        unused = sorted([it.time_ns for it in sent if it.detections] + [start_ns] * has_box)
        for choice, since_ns in self._choices():
            causes = [time for time in unused if since_ns - _LATENESS_NS <= time <= choice.time_ns]
            unused = [time for time in unused if time > choice.time_ns]
            sent += [] if causes else [choice]
        return [it for it in sent if it.time_ns < end_ns]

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

    def _commands(self, click_size: float) -> list[Event]:
        """Return each `select` and `remove`, and each `pick` with its square."""
        commands = [
            Event(kind, message.time_ns, 0, [], message.deserialize().data)
            for kind in ('select', 'remove')
            for topic in self._topics[kind]
            for message in self._bag.messages(topic)
        ]
        for topic in self._topics['pick']:
            for message in self._bag.messages(topic):
                pick = message.deserialize()
                box = square((pick.point.x, pick.point.y), pick.point.z or click_size)
                commands.append(Event('pick', message.time_ns, stamp_of(pick), [Detection(box)]))
        return commands

    def _choices(self) -> Iterator[tuple[Event, int]]:
        """Yield each target's first `detection`, and the time of the one before it."""
        span, last_id, last_ns = self._span, None, self._span.start_ns
        for topic in self._topics['detection']:
            for answer in read_boxes(self._bag, topic, is_upright=True):
                (found,) = answer.detections
                is_early = answer.time_ns < span.start_ns or 0 < answer.stamp_ns < span.stamp_ns
                if is_box(found.box) and not (is_early and last_id is None):
                    if found.id != last_id:
                        yield answer._replace(kind='choice'), last_ns
                    last_id, last_ns = found.id, answer.time_ns
