"""Count frames and times, and publish them on /diagnostics."""

import statistics
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.lifecycle import LifecycleNode

_LEVELS = {'lost': DiagnosticStatus.WARN, 'no_images': DiagnosticStatus.ERROR}


class Diagnostics:
    """Counts are since configuring; the rate and the times are since the last report."""

    def __init__(self, node: LifecycleNode) -> None:
        self._node = node
        self._publisher = node.create_lifecycle_publisher(DiagnosticArray, '/diagnostics', 10)
        self._since = time.monotonic()
        self._durations: list[float] = []
        self._ages: list[float] = []
        self.processed = self.skipped = self.refused = 0

    def count(self, duration: float, stamp_ns: int) -> None:
        """Note a frame that has just been answered after `duration` seconds of work."""
        self.processed += 1
        self._durations.append(duration)
        if stamp_ns:
            self._ages.append((self._node.get_clock().now().nanoseconds - stamp_ns) / 1e9)

    def publish(self, state: str, summary: str, details: dict[str, str]) -> None:
        """Send a report and begin the next."""
        now = time.monotonic()
        values = {
            'state': state,
            'rate_hz': f'{len(self._durations) / (now - self._since):.1f}',
            'processing_time_ms': _median_milliseconds(self._durations),
            'frame_age_ms': _median_milliseconds(self._ages),
            'processed_frames': str(self.processed),
            'skipped_frames': str(self.skipped),
            'refused_frames': str(self.refused),
            **details,
        }
        self._since, self._durations, self._ages = now, [], []
        status = DiagnosticStatus(
            level=_LEVELS.get(state, DiagnosticStatus.OK),
            name=f'{self._node.get_fully_qualified_name().lstrip("/")}: tracking',
            message=summary,
            hardware_id=self._node.resolve_topic_name('image'),
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

    def close(self) -> None:
        """Destroy the publisher."""
        self._node.destroy_lifecycle_publisher(self._publisher)


def _median_milliseconds(seconds: list[float]) -> str:
    return f'{1e3 * statistics.median(seconds):.2f}' if seconds else ''
