"""`tracker_demo`: the demo's camera and the tracker node, each in a process of its own."""

import argparse
import os
import sys
import time

from elm_sparse_tracker.core.presets import PRESETS
from elm_sparse_tracker.ros.common.dds import private_environment
from elm_sparse_tracker.ros.common.signals import on_stop_signals
from elm_sparse_tracker.ros.tools.demo.node import DEMO_SETTINGS, DemoSettings
from elm_sparse_tracker.ros.tools.processes import parameter_arguments, started


def main() -> int:
    """Run the demo and return its exit status."""
    parser = argparse.ArgumentParser(
        description='Follow vehicles through a drawn aerial scene with the tracker node.'
    )
    scene = DEMO_SETTINGS['scene']
    parser.add_argument('--preset', default='default', choices=PRESETS)
    parser.add_argument(
        '--scene', default=scene.default, choices=scene.choices, help=scene.description
    )
    parser.add_argument('--video', default=DemoSettings.video, help='default: %(default)s')
    options = parser.parse_args()

    os.environ.update(private_environment())
    on_stop_signals(lambda *_: sys.exit(0))
    tracking = {'preset': options.preset, 'autostart': True, 'oriented_boxes': True}
    tracking['max_targets'] = 4 if options.scene == 'crossing' else 1
    filming = {'scene': options.scene, 'video': options.video}
    with (
        started('tracker_node', parameter_arguments(tracking)) as tracker,
        started('demo_node', parameter_arguments(filming)) as camera,
    ):
        while camera.poll() is None and tracker.poll() is None:
            time.sleep(0.1)
        return camera.returncode or tracker.returncode or 0
