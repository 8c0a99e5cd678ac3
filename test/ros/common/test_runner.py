import signal
import subprocess
from pathlib import Path

import pytest

from elm_sparse_tracker.ros.common.signals import END_WITH_PARENT
from elm_sparse_tracker.ros.tools import processes


@pytest.mark.parametrize('name', ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1'])
def test_a_signal_ends_a_node_cleanly_after_its_last_word(rig, clip, name):
    tracker = rig.tracker()
    tracker.begin(clip)
    tracker.process.send_signal(signal.Signals[name])
    tracker.process.send_signal(signal.Signals[name])
    rig.wait(lambda: tracker.selections == ['', '1', ''])  # DDS drops it unless it is taken soon.
    assert tracker.process.wait(30) == 0


@pytest.mark.parametrize('executable', ['tracker_node', 'follower_node', 'tracker_demo'])
@pytest.mark.parametrize('library', ['_multiarray_umath', '_rclpy_pybind11'])
def test_a_signal_during_the_imports_gives_no_traceback(rig, executable, library):
    with subprocess.Popen(processes.command(executable), stderr=subprocess.PIPE) as process:
        maps = Path(f'/proc/{process.pid}/maps')
        rig.repeat(lambda: None, lambda: library in maps.read_text(), period=0.005)
        process.send_signal(signal.SIGINT)
        assert b'Traceback' not in process.communicate(timeout=60)[1]
    assert process.returncode == 0


def test_a_node_ends_with_the_process_that_launched_it(rig):
    node = [*processes.command('echo_node'), '--ros-args', '-r', f'__ns:={rig.namespace}']
    with subprocess.Popen(['sh', '-c', f'{END_WITH_PARENT}=$$ "$@" & wait', 'sh', *node]) as launch:
        try:
            rig.wait(lambda: rig.node.count_publishers('detections'))
        finally:
            launch.kill()
        rig.wait(lambda: not rig.node.count_publishers('detections'))
