import itertools
import operator
import os
import sys
from functools import partial

import pytest

from elm_sparse_tracker.evaluation import parallel
from elm_sparse_tracker.evaluation.parallel import run_all


def test_a_failing_job_spares_the_others():
    outcome = run_all(int, ['1', 'x', None, '4'])
    assert outcome.results == [1, 4]
    assert [job for job, _ in outcome.failures] == ['x', None]


@pytest.fixture
def without_dask(monkeypatch):
    monkeypatch.setitem(sys.modules, 'distributed', None)


def test_a_dying_process_spares_the_others():
    jobs = [partial(abs, -1), partial(os._exit, 1), partial(abs, -3)]
    outcome = run_all(operator.methodcaller('__call__'), jobs, processes=2)
    assert outcome.results == [1, 3]
    assert outcome.failures == [(jobs[1], 'its process crashed or was killed')]


def test_an_interruption_keeps_what_is_finished():
    def work(job):
        if job == 3:
            raise KeyboardInterrupt
        return job

    outcome = run_all(work, [1, 2, 3, 4])
    assert (outcome.results, outcome.interrupted) == ([1, 2], True)


def test_local_workers_open_no_port():
    psutil = pytest.importorskip('psutil')  # comes with Dask
    addresses = set()

    def look(job, worker):
        assert worker != os.getpid()
        for process in (psutil.Process(), psutil.Process(worker)):
            sockets = process.net_connections('tcp')
            addresses.update(each.laddr.ip for each in sockets if each.status == 'LISTEN')

    run_all(operator.methodcaller('__call__'), [os.getpid] * 2, processes=2, collect=look)
    assert not addresses


def test_a_scheduler_without_dask_says_what_to_install(without_dask):
    with pytest.raises(ImportError, match='distributed'):
        run_all(abs, [1], scheduler='never reached')


def test_a_log_gets_the_time_left(monkeypatch, capsys):
    monkeypatch.setattr(parallel.time, 'monotonic', itertools.count(step=60).__next__)
    run_all(abs, [1, 2])
    assert capsys.readouterr().err.splitlines()[0] == '1 of 2 runs done, 01:00 left'
