"""Watch the node's resident memory over many frames and many lifecycle cycles."""

import math
from collections.abc import Callable

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from elm_sparse_tracker.benchmarks.resident import megabytes
from elm_sparse_tracker.ros.tools.benchmark.bench import Bench

CHECKPOINTS = (0.1, 0.25, 0.5, 0.75, 1.0)


def of(pid: int) -> tuple[float, float, float]:
    """Return the resident MB without the shared memory of DDS, their private part, and all."""
    total, shared, private = (megabytes(field, pid) for field in ('VmRSS', 'RssShmem', 'RssAnon'))
    return total - shared, private, total


def over_frames(bench: Bench, frames: int) -> list[str]:
    """Have every one of so many frames tracked, as fast as the node answers."""

    def show(index: int) -> None:
        bench.send(index)
        bench.expect(bench.caught_up)

    return _watch(bench.pid, frames, show)


def over_cycles(bench: Bench, cycles: int) -> list[str]:
    """Take the node to unconfigured and back so many times, starting on a target each time."""
    client = bench.node.create_client(ChangeState, 'tracker/change_state')
    bench.expect(client.service_is_ready)

    def cycle(_: int) -> None:
        for label in ('deactivate', 'cleanup', 'configure', 'activate'):
            future = client.call_async(ChangeState.Request(transition=Transition(label=label)))
            bench.expect(future.done)
            if not future.result().success:
                raise ValueError(f'the node refused to {label}')
        bench.begin()

    return _watch(bench.pid, cycles, cycle)


def _watch(pid: int, count: int, step: Callable[[int], None]) -> list[str]:
    readings, done = [], 0
    for share in CHECKPOINTS:
        while done < math.ceil(share * count):
            step(done)
            done += 1
        resident, _, total = of(pid)
        readings.append(f'{resident:.0f} ({total:.0f})')
    return readings
