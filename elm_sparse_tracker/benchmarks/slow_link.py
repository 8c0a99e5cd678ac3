"""Watch the console through a slow link and press Stop, while another viewer has stalled."""

import argparse
import asyncio
import itertools
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import aiohttp
import cv2
import numpy as np
from geometry_msgs.msg import Twist
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from elm_sparse_tracker.benchmarks import resident
from elm_sparse_tracker.demo import flight
from elm_sparse_tracker.demo.scene import VGA, Scene
from elm_sparse_tracker.io.sources import open_source
from elm_sparse_tracker.ros.common.dds import private_environment
from elm_sparse_tracker.ros.common.images import to_message
from elm_sparse_tracker.ros.common.runner import NodeRunner, run
from elm_sparse_tracker.ros.tools.processes import parameter_arguments, started

BITS_PER_SECOND, DELAY, STOPS = 1e6, 0.15, 10


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Be one direction of the link. Its queue has no limit, so any excess shows as age."""
    loop, free = asyncio.get_running_loop(), 0.0
    while packet := await reader.read(1448):
        free = max(free, loop.time()) + 8 * (len(packet) + 52) / BITS_PER_SECOND  # with TCP/IP
        loop.call_at(free + DELAY, lambda it: writer.is_closing() or writer.write(it), packet)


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
            header, _, jpeg = message.data.partition(b'\n')
            width = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1]
            frames.append((time.time() - int(json.loads(header)['frame']) / 1e9, width))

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
            megabytes.append(resident.megabytes('RssAnon', pid))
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


def measure(runner: NodeRunner, video: Path | None) -> None:
    """Play 150 frames back and forth at 30 a second to the real nodes, and print the figures."""
    frames = open_source(video).frames() if video else flight.frames(Scene(), 150)
    images = [cv2.resize(frame.image, VGA) for frame in itertools.islice(frames, 150)]
    node, loop = runner.add(Node('camera')), itertools.cycle(images + images[::-1])
    camera, commands = node.create_publisher(Image, 'image', 2), []
    now = node.get_clock().now
    node.create_timer(
        1 / 30, lambda: camera.publish(to_message(next(loop), Header(stamp=now().to_msg())))
    )
    node.create_subscription(Twist, 'cmd_vel', lambda _: commands.append(time.monotonic()), 10)
    tracking = parameter_arguments({'autostart': True, 'initial_roi': '280,200,80,80'})
    with ThreadPoolExecutor() as pool, ExitStack() as stack:
        stack.enter_context(started('tracker_node', [*tracking, '--log-level', 'error']))
        stack.enter_context(started('follower_node', ['--log-level', 'error']))
        console = stack.enter_context(
            started('console_node', ['-p', 'port:=0'], stdout=subprocess.PIPE)
        )
        port = int(console.stdout.readline().split(b':')[-1].strip(b'/\n'))  # type: ignore[union-attr]
        result = pool.submit(asyncio.run, asyncio.wait_for(_watch(port, console.pid, commands), 90))
        runner.wait(result.done)
        print(result.result())


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('video', nargs='?', type=Path, help='default: the drawn flight')
    video = parser.parse_args().video
    os.environ.update(private_environment())
    raise SystemExit(run(lambda runner: measure(runner, video)))
