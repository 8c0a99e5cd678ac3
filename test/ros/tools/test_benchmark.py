import re
import subprocess

from elm_sparse_tracker.ros.tools import processes


def test_the_benchmark_prints_every_table():
    options = ['--starts', '1', '--seconds', '1', '--frames', '20', '--cycles', '3']
    command = [*processes.command('tracker_benchmark'), *options]
    output = subprocess.check_output(command, text=True, timeout=300)
    for row in ('640x480', '1920x1080', 'default', 'paper', '20 frames', '3 lifecycle cycles'):
        assert re.search(rf'^\| {row} +\| +\d', output, re.MULTILINE)
    first_row = re.search(r'\| default (.*)', output)[1]
    _, cpu_seconds, resident, private = map(float, first_row.replace('|', ' ').split())
    assert cpu_seconds > 0
    assert 0 < private < resident
