"""`tracker_demo`: the demo's camera and the tracker node, each in a process of its own."""

import argparse
import os
import signal
import sys

from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.ros.common.dds import private_environment
from elm_sparse_tracker.ros.tools.demo.node import DemoSettings
from elm_sparse_tracker.ros.tools.processes import parameter_arguments, started


def main() -> int:
    """Run the demo and return its exit status."""
    parser = argparse.ArgumentParser(
        description='Follow a vehicle through a drawn aerial scene with the tracker node.'
    )
    parser.add_argument('--preset', default='default', choices=PRESETS)
    parser.add_argument('--video', default=DemoSettings.video, help='default: %(default)s')
    options = parser.parse_args()

    os.environ.update(private_environment())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    tracker = {'preset': options.preset, 'autostart': True, 'oriented_boxes': True}
    print('A pickup drives east, disappears under a wood and comes out again.', flush=True)
    try:
        with (
            started('tracker_node', parameter_arguments(tracker)),
            started('demo_node', parameter_arguments({'video': options.video})) as camera,
        ):
            return camera.wait()
    except KeyboardInterrupt:
        return 0
