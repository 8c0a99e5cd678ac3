"""Whom the server lets in, and what it does with a page that misbehaves."""

import asyncio
import socket
import time
from urllib.parse import urlsplit

import aiohttp
import numpy as np
import pytest

from elm_sparse_tracker.console import server
from elm_sparse_tracker.console.backend import Backend, Picture


@pytest.fixture
def backend():
    return Backend('live')


@pytest.fixture
def url(backend):
    with server.serving(backend, '127.0.0.1', 0) as url:
        yield url


def in_session(body):
    async def run():
        async with aiohttp.ClientSession() as session:
            return await asyncio.wait_for(body(session), 60)

    return asyncio.run(run())


def status(url, method='GET', **headers):
    async def ask(session):
        async with session.request(method, url, headers=headers) as response:
            return response.status

    return in_session(ask)


def actions_until(backend, last):
    actions = []
    while last not in actions:
        actions.append(backend.commands.get(timeout=60).action)
    return actions


def test_only_its_own_files_are_served(url):
    assert [status(url + name) for name in ('', 'console.js', 'console.css')] == [200] * 3
    for name in ('server.py', '%2e%2e/__init__.py', '..%2f__init__.py', 'track.py'):
        assert status(url + name) == 404


@pytest.mark.parametrize(
    'headers',
    [
        {'Host': 'other.example'},
        {'Host': 'localhost.other.example', 'Origin': 'http://localhost.other.example'},
        {'Origin': 'http://other.example'},
        {'Origin': 'http://127.0.0.1:1'},
        {'Origin': 'null'},
    ],
)
def test_a_foreign_host_or_origin_is_refused(url, backend, headers):
    assert status(url, **headers) == status(url + 'socket', **headers) == 403
    assert status(url + 'stop', 'POST', **headers) == 403
    assert backend.commands.empty()


def test_a_tunnel_from_another_port_is_let_in(url):
    assert status(url, Host='localhost:9000', Origin='http://localhost:9000') == 200


def test_beyond_loopback_everything_needs_the_token(backend):
    with (
        server.serving(backend, '0.0.0.0', 0) as url,
        server.serving(backend, '0.0.0.0', 0) as other,
    ):
        base, token = f'http://127.0.0.1:{urlsplit(url).port}/', urlsplit(url).query
        assert status(f'{base}?{token}') == 200
        for wrong in ('', 'token=', 'token=é', token[:-1], urlsplit(other).query):
            for path in ('', 'console.js', 'socket'):
                assert status(f'{base}{path}?{wrong}') == 403
            assert status(f'{base}stop?{wrong}', 'POST') == 403
    assert backend.commands.empty()


def test_a_port_in_use_is_named(backend):
    with socket.create_server(('127.0.0.1', 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(OSError, match=f'port {port}'),
            server.serving(backend, '127.0.0.1', port),
        ):
            pass


def test_a_page_beyond_the_limit_is_turned_away_but_can_stop(url, backend):
    async def crowd(session):
        links = [await session.ws_connect(url + 'socket') for _ in range(server.MAX_VIEWERS + 1)]
        return [(await link.receive()).type for link in links]

    *admitted, last = in_session(crowd)
    assert set(admitted) == {aiohttp.WSMsgType.TEXT}
    assert last == aiohttp.WSMsgType.CLOSE
    assert status(url + 'stop', 'POST') == 200
    assert actions_until(backend, 'stop').count('join') == server.MAX_VIEWERS


@pytest.mark.parametrize(
    'text',
    [
        'go',
        '[]',
        '[' * 4000,
        '{"action": "go", "seen": 1e99}',
        '{"action": "go", "seen": NaN}',
        '{"action": "pick", "box": [1, 2, 3]}',
        '{"action": "pick", "box": [1, 2, 3, Infinity]}',
        '{"action": "pick", "frame": 1e999}',
        '{"action": "go", "name": "' + 'x' * server.MAX_MESSAGE_BYTES + '"}',
    ],
    ids=lambda text: text[:50],
)
def test_a_malformed_message_ends_the_connection_and_does_nothing(url, backend, text):
    async def send(session):
        async with session.ws_connect(url + 'socket') as link:
            await link.send_str(text)
            await link.send_json({'action': 'go'})

    in_session(send)
    assert actions_until(backend, 'leave') == ['join', 'leave']


def test_a_flood_ends_the_connection(url, backend):
    async def flood(session):
        link = await session.ws_connect(url + 'socket')
        with pytest.raises(ConnectionError):
            while True:
                await link.send_json({'action': 'go'})
                await asyncio.sleep(0)

    in_session(flood)
    assert len(actions_until(backend, 'leave')) < 5 * server.MAX_MESSAGE_RATE


def test_a_page_that_falls_silent_gets_few_frames_and_is_dropped(url, backend, monkeypatch):
    monkeypatch.setattr(server, 'MAX_SILENCE', 1.5)

    async def stall(session):
        link, frames = await session.ws_connect(url + 'socket'), 0
        await link.send_json({'action': 'alive', 'seen': time.monotonic()})
        async for message in link:
            frames += message.type == aiohttp.WSMsgType.BINARY
            backend.picture = Picture(str(time.time()), [], lambda: np.zeros((48, 64), np.uint8))
        return frames

    assert 1 <= in_session(stall) <= 7
    assert actions_until(backend, 'leave') == ['join', 'alive', 'leave']
