"""The executables' entry points. Each takes over the signals before it imports its libraries."""

import os
from collections.abc import Callable
from importlib import import_module

from elm_sparse_tracker.ros.common.signals import on_stop_signals


def _entry_point(module: str, name: str = 'main', **options: bool) -> Callable[[], int]:
    """Return a function that calls a function of a module, or spins its node with `options`."""

    def main() -> int:
        # There is nothing to clean up yet, and an exception would surface inside some import.
        on_stop_signals(lambda *_: os._exit(0))
        # BLAS reads this as it loads. Later, only the optional threadpoolctl can limit it.
        os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
        from elm_sparse_tracker.ros.common.runner import spin

        program = getattr(import_module(module, __package__), name)
        return spin(program, **options) if isinstance(program, type) else program()

    return main


tracker_node = _entry_point('.tracker.node', 'TrackerNode')
follower_node = _entry_point('.follower_node', 'FollowerNode', suspendable=False)
localizer_node = _entry_point('.localizer.node', 'LocalizerNode')
detector_node = _entry_point('.detector_node')
console_node = _entry_point('.console_node')
mavlink_node = _entry_point('.mavlink_node', 'MavlinkNode', suspendable=False)
player_node = _entry_point('.tools.player.node')
demo_node = _entry_point('.tools.demo')
tracker_demo = _entry_point('.tools.demo', 'with_tracker')
tracker_benchmark = _entry_point('..benchmarks.tracker_node')
follow_demo = _entry_point('.tools.follow_demo')
follow_benchmark = _entry_point('..benchmarks.following')
echo_node = _entry_point('..benchmarks.tracker_node', 'EchoNode')
