"""Watch the console through a slow link and press Stop, while another viewer has stalled."""

import argparse
import asyncio
import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import cv2
import numpy as np
from geometry_msgs.msg import TwistStamped

from elm_sparse_tracker.benchmarks import memory
from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import VGA, Scene
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.runner import NodeRunner
from elm_sparse_tracker.ros.tools.camera_messages import header
from elm_sparse_tracker.ros.tools.testbed import open_testbed, run_privately

BITS_PER_SECOND, DELAY, STOPS = 1e6, 0.15, 10


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Be one direction of the link. Its queue has no limit, so any excess shows as age."""

    def deliver(packet: bytes) -> None:
        if not writer.is_closing():
            writer.write(packet)

    loop, free = asyncio.get_running_loop(), 0.0
    while packet := await reader.read(1448):
        free = max(free, loop.time()) + 8 * (len(packet) + 52) / BITS_PER_SECOND  # with TCP/IP
        loop.call_at(free + DELAY, deliver, packet)


async def _stall(session: aiohttp.ClientSession, port: int) -> None:
    """Be a viewer that keeps its connection open and reads nothing."""
    link = await session.ws_connect(f'http://127.0.0.1:{port}/socket')
    while True:
        await link.send_json({'action': 'alive', 'seen': time.monotonic()})
        await asyncio.sleep(0.1)


async def _watch(port: int, pid: int, commands: list[float]) -> str:
    """Answer as the page does. Drive for two seconds and stop for one, STOPS times."""

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection('127.0.0.1', port)
        with suppress(asyncio.CancelledError, ConnectionError):
            await asyncio.gather(_relay(reader, far_writer), _relay(far_reader, writer))

    async def receive() -> None:
        async for message in link:
            if message.type == aiohttp.WSMsgType.TEXT:
                status.update(message.json())
                await link.send_json({'action': 'alive', 'seen': status['time']})
                continue
            await link.send_json({'action': 'got'})
            about, _, jpeg = message.data.partition(b'\n')
            width = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1]
            frames.append((time.time() - int(json.loads(about)['frame']) / 1e9, width))

    status: dict = {}
    frames: list[tuple[float, int]] = []
    proxy = await asyncio.start_server(connect, '127.0.0.1', 0)
    async with aiohttp.ClientSession() as session:
        near_port = proxy.sockets[0].getsockname()[1]
        link = await session.ws_connect(f'http://127.0.0.1:{near_port}/socket')
        tasks = [asyncio.create_task(it) for it in (receive(), _stall(session, port))]
        while not (status.get('follower') and len(frames) > 20):
            await asyncio.sleep(0.1)
        frames.clear()
        start, delays, megabytes = time.monotonic(), [], []
        for _ in range(STOPS):
            await link.send_json({'action': 'go', 'seen': status['time']})
            await asyncio.sleep(2)
            pressed = time.monotonic()
            await link.send_json({'action': 'stop'})
            await asyncio.sleep(1)
            if not commands or commands[-1] < pressed or any(task.done() for task in tasks):
                raise OSError('the follower was not driving, or a viewer was disconnected')
            delays.append(commands[-1] - pressed)  # The follower sends one zero and falls silent.
            megabytes.append(memory.megabytes('RssAnon', pid))
        for task in tasks:
            task.cancel()
    ages, widths = np.transpose(frames)
    return (
        f'{len(ages) / (time.monotonic() - start):.1f} frames a second, '
        f'{np.mean(widths == VGA[0]):.0%} of them at 640x480\n'
        f'age since the camera: median {np.median(ages):.2f} s, worst {ages.max():.2f} s\n'
        f'Stop to cmd_vel: median {np.median(delays):.3f} s, worst {max(delays):.3f} s\n'
        f"the console's heap: {megabytes[0]:.1f} MB at first, {megabytes[-1]:.1f} MB at last"
    )


def measure(runner: NodeRunner, options: argparse.Namespace) -> None:
    """Play 150 frames back and forth at 30 a second to the real nodes, and print the figures."""
    frames = open_source(options.video).frames() if options.video else flight.frames(Scene(), 150)
    images = [cv2.resize(frame.image, VGA) for frame in itertools.islice(frames, 150)]
    loop, commands = itertools.cycle(images + images[::-1]), []
    nodes: dict = {'tracker_node': {'initial_roi': '280,200,80,80'}, 'console_node': {'port': 0}}
    with ThreadPoolExecutor() as pool, open_testbed(runner, follower_node={}, **nodes) as bed:

        def film() -> None:
            bed.send('image', to_message(next(loop), header(time.time_ns())))

        bed.listen(TwistStamped, 'cmd_vel', lambda _: commands.append(time.monotonic()))
        film()
        bed.node.create_timer(1 / 30, film)
        watch = _watch(
            urlsplit(bed.console_url()).port or 0, bed.processes['console_node'].pid, commands
        )
        result = pool.submit(asyncio.run, asyncio.wait_for(watch, 90))
        runner.wait(result.done)
        print(result.result())


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('video', nargs='?', type=Path, help='default: the drawn flight')
    raise SystemExit(run_privately(measure, parser))
