"""Build a node's report for /diagnostics."""

from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node


def to_report(
    node: Node, task: str, level: bytes, message: str, values: Mapping[str, object], device: str
) -> DiagnosticArray:
    """Return one status, named `node: task` and stamped now. `device` is its hardware id."""
    status = DiagnosticStatus(
        level=level,
        name=f'{node.get_fully_qualified_name().lstrip("/")}: {task}',
        message=message,
        hardware_id=device,
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )
    report = DiagnosticArray(status=[status])
    report.header.stamp = node.get_clock().now().to_msg()
    return report
