"""Serve the page and its WebSocket from a thread, to those who may use them."""

import asyncio
import contextlib
import ipaddress
import os
import secrets
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web

from elm_sparse_tracker.console.backend import Backend, Command, Viewer
from elm_sparse_tracker.console.stream import Stream

DEFAULT_PORT = 8090
MAX_VIEWERS = 8
MAX_MESSAGE_BYTES = 4096
MAX_MESSAGE_RATE = 200
"""Messages a second from one page. It sends about 40 by itself."""
MAX_SILENCE = 5.0
"""Seconds after which a page that does not answer is disconnected."""

_STATUS_PERIOD, _POLL_PERIOD = 0.1, 0.01
_FILES = {'/': 'index.html'} | {f'/{it}': it for it in ('console.css', 'console.js', 'picture.js')}
_TYPES = {'.html': 'text/html', '.css': 'text/css', '.js': 'text/javascript'}
_HEADERS = {
    'Content-Security-Policy': "default-src 'self'; img-src data:; frame-ancestors 'none'",
    'Cache-Control': 'no-store',
    'X-Content-Type-Options': 'nosniff',
}


@contextlib.contextmanager
def serving(backend: Backend, host: str, port: int) -> Iterator[str]:
    """Serve `backend` until the block ends, and give the page's URL. Port 0 takes a free one.

    Raises OSError if the address cannot be listened on.
    """
    family = socket.AF_INET6 if ':' in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise OSError(f'cannot listen on {host} port {port}: {error}') from None
    bound, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(bound)
    token = '' if address.is_loopback else secrets.token_urlsafe(16)
    name = socket.gethostname() if address.is_unspecified else f'[{host}]' if ':' in host else host
    server, loop = _Server(backend, host, token), asyncio.new_event_loop()
    loop.run_until_complete(server.start(listener))
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f'http://{name}:{port}/' + (f'?token={token}' if token else '')
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.run_until_complete(server.stop())
        loop.close()


def open_in_browser(url: str) -> None:
    """Open the page, if a person at a desktop started this program."""
    if sys.stdout.isatty() and {'DISPLAY', 'WAYLAND_DISPLAY'} & set(os.environ):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()


class _Server:
    def __init__(self, backend: Backend, host: str, token: str) -> None:
        self._backend, self._token = backend, token
        machine = socket.gethostname().lower()
        self._names = {host.lower(), machine, f'{machine}.local', 'localhost', '127.0.0.1', '::1'}
        self._viewers: set[Viewer] = set()
        self._saving = asyncio.Lock()

    async def start(self, listener: socket.socket) -> None:
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_MESSAGE_BYTES)
        app.add_routes([web.get(path, self._file) for path in _FILES])
        app.router.add_get('/socket', self._socket)
        app.router.add_post('/stop', self._stop_robot)
        app.router.add_post(r'/{name:track\.(csv|mp4)}', self._save)
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.SockSite(self._runner, listener).start()

    async def stop(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._runner.cleanup()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Any) -> web.StreamResponse:
        """Another site must not reach us, by its own name or by one that it has pointed here."""
        host = request.host.lower()
        name = host[1:].partition(']')[0] if host.startswith('[') else host.partition(':')[0]
        if name not in {*self._names, request.get_extra_info('sockname', [''])[0]}:
            raise web.HTTPForbidden(text='This Host is not a name or address of this machine.')
        if request.headers.get('Origin', f'http://{host}').lower() != f'http://{host}':
            raise web.HTTPForbidden(text='This Origin is not the console.')
        given = request.query.get('token', '').encode(errors='replace')
        if self._token and not secrets.compare_digest(given, self._token.encode()):
            raise web.HTTPForbidden(text='Wrong token. Open the address that the console printed.')
        return await handler(request)

    async def _file(self, request: web.Request) -> web.Response:
        path = Path(__file__).with_name(_FILES[request.path])
        text = path.read_text(encoding='utf-8')
        text = text.replace('{{token}}', self._token).replace('{{mode}}', self._backend.mode)
        return web.Response(text=text, content_type=_TYPES[path.suffix], headers=_HEADERS)

    async def _stop_robot(self, request: web.Request) -> web.Response:
        """Take Stop from a page that has no socket, such as one beyond MAX_VIEWERS."""
        self._backend.submit(Command(Viewer(), 'stop'))
        return web.Response()

    async def _save(self, request: web.Request) -> web.StreamResponse:
        async with self._saving:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, request.match_info['name'])
                try:
                    await asyncio.to_thread(self._backend.save, path)
                except (ImportError, OSError, ValueError) as error:
                    raise web.HTTPConflict(text=str(error)) from None
                return web.Response(body=path.open('rb'), headers=_HEADERS)

    async def _socket(self, request: web.Request) -> web.StreamResponse:
        link = web.WebSocketResponse(max_msg_size=MAX_MESSAGE_BYTES, compress=False, timeout=1)
        try:
            await link.prepare(request)
        except ConnectionError:  # The page has given this attempt up.
            return web.Response()
        if len(self._viewers) >= MAX_VIEWERS:
            await link.close(code=WSCloseCode.TRY_AGAIN_LATER, message=b'Too many pages are open')
            return link
        viewer, stream = Viewer(), Stream()
        self._viewers.add(viewer)
        self._backend.submit(Command(viewer, 'join'))
        sender = asyncio.create_task(self._send(link, viewer, stream))
        try:
            with contextlib.suppress(ValueError, asyncio.TimeoutError):
                await self._receive(link, viewer, stream)
        finally:
            self._backend.submit(Command(viewer, 'leave'))
            self._viewers.remove(viewer)
            sender.cancel()
            if request.transport is not None:  # A polite close would wait for a stalled page.
                request.transport.abort()
        return link

    async def _receive(self, link: web.WebSocketResponse, viewer: Viewer, stream: Stream) -> None:
        """Return when the page leaves or floods us. Raises ValueError for a malformed message."""
        allowance, last = float(MAX_MESSAGE_RATE), time.monotonic()
        while allowance > 0 and (message := await link.receive(MAX_SILENCE)).type == WSMsgType.TEXT:
            command, now = Command.parse(viewer, message.data), time.monotonic()
            allowance = min(allowance + (now - last) * MAX_MESSAGE_RATE, MAX_MESSAGE_RATE) - 1
            last = now
            if command.action == 'got':
                stream.acknowledged(now)
                continue
            if command.action == 'alive':
                stream.round_trips.append(min(now - command.seen, MAX_SILENCE))
            if command.action not in ('join', 'leave'):
                self._backend.submit(command)

    async def _send(self, link: web.WebSocketResponse, viewer: Viewer, stream: Stream) -> None:
        """Send what has changed in the status, and the newest picture whenever the link is free."""
        backend, shown, status_due = self._backend, None, 0.0
        told: dict[str, Any] = {}
        with contextlib.suppress(ConnectionError):
            while True:
                if (now := time.monotonic()) >= status_due:
                    status = backend.status | {'time': now, 'driving': backend.driver is viewer}
                    news = {key: value for key, value in status.items() if told.get(key) != value}
                    if viewer.notice:
                        news['notice'], viewer.notice = viewer.notice, ''
                    told, status_due = status, now + _STATUS_PERIOD
                    await link.send_json(news)
                if (picture := backend.picture) and picture != shown and stream.is_ready(now):
                    shown = picture
                    with contextlib.suppress(ValueError):  # The tracker reports a broken image.
                        data = await asyncio.to_thread(stream.encode, picture)
                        stream.sent(len(data), now, time.monotonic())
                        await link.send_bytes(data)
                await asyncio.sleep(_POLL_PERIOD)
