"""Become one of the executables. conftest.py runs this in a forked process, and sets `given`."""

import ctypes
import os
import sys

from elm_sparse_tracker.ros import executables
from elm_sparse_tracker.ros.common import signals

given = globals()['given']
os.environ.update(given['environment'])
signals._first_parent = os.getppid()
os.chdir(given['folder'])
log = os.open(given['log'], os.O_WRONLY | os.O_APPEND)
os.dup2(log, 1)
os.dup2(log, 2)
sys.argv = [given['executable'], '--ros-args', *given['arguments']]
status = getattr(executables, given['executable'])()
sys.stdout.flush()
# multiprocessing would skip C's exit handlers, in which Fast DDS frees its shared memory.
ctypes.CDLL(None).exit(status)
