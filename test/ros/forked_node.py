"""Become one of the executables. conftest.py runs this in a forked process, and sets `given`."""

import gc
import os
import signal
import sys

from elm_sparse_tracker.ros import executables
from elm_sparse_tracker.ros.common import signals

given = globals()['given']
os.environ.update(given['environment'])
signals._first_parent = os.getppid()
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
os.chdir(given['folder'])
log = os.open(given['log'], os.O_WRONLY | os.O_APPEND)
os.dup2(log, 1)
os.dup2(log, 2)
sys.argv = [given['executable'], '--ros-args', *given['arguments']]
status = getattr(executables, given['executable'])()
sys.stdout.flush()
gc.collect()  # Fast DDS frees its shared memory with the last node, also one that failed to start.
sys.exit(status)
