import operator
import os
from functools import partial

from elm_sparse_tracker.evaluation.parallel import run_all


def test_a_failing_job_spares_the_others():
    outcome = run_all(int, ['1', 'x', None, '4'])
    assert outcome.results == [1, 4]
    assert [job for job, _ in outcome.failures] == ['x', None]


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
