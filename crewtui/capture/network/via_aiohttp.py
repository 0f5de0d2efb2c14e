"""aiohttp. A session is given a connection that leads nowhere, and a real one is made only for a live request.

So its redirects, cookies and decompression work as they always do.
"""

from __future__ import annotations

import asyncio
import functools
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Any

from .. import boundary, spans
from ..patching import Original, wrap_method
from . import http_bytes, http_calls
from .exchange import AsyncArriving, HttpRequest, header
from .request_span import in_program, off_loop

_LONGEST_HEADER = 1024 * 1024  # the session's own limit applies when it reads the response from us


def patch(aiohttp: Any) -> None:
    wrap_method(aiohttp.BaseConnector, "connect", _connect)
    wrap_method(aiohttp.ClientResponse, "start", _start)
    wrap_method(aiohttp.helpers.TimeoutHandle, "start", _start_timer)


def _start_timer(original: Original, handle: Any) -> Any:
    return _TotalTimeout(handle) if in_program() and (handle._timeout or 0) > 0 else original(handle)


class _TotalTimeout:
    """It doesn't count the time for which the debugger holds the program."""

    def __init__(self, handle: Any) -> None:
        self._clock = spans.link_here().clock
        self._handle, self._deadline = handle, self._clock() + handle._timeout
        self._timer = handle._loop.call_later(handle._timeout, self._check)

    def cancel(self) -> None:
        self._timer.cancel()

    def _check(self) -> None:
        if (left := self._deadline - self._clock()) > 0:
            self._timer = self._handle._loop.call_later(max(left, 0.05), self._check)
        else:
            self._handle()


async def _connect(original: Original, connector: Any, req: Any, traces: Any, timeout: Any) -> Any:
    connect = functools.partial(original, connector, req, traces, timeout)
    if not in_program():
        return await connect()
    if not http_calls.is_recordable(headers := list(req.headers.items())):
        await off_loop(functools.partial(http_calls.let_through, req.method, str(req.url), headers))
        with boundary.unwatched():
            return await connect()
    loop, protocol = asyncio.get_running_loop(), connector._factory()
    protocol.connection_made(_Transport(protocol, connect, req, timeout.sock_read))
    protocol.force_close()  # which keeps it out of the pool
    return sys.modules["aiohttp.connector"].Connection(connector, req.connection_key, protocol, loop)


async def _start(original: Original, response: Any, connection: Any) -> Any:
    if isinstance(transport := connection.transport, _Transport):
        if response._continue and not response._continue.done():
            response._continue.set_result(True)
        if response._writer:
            await asyncio.wait([response._writer])
        await transport.exchange()
    return await original(response, connection)


class _Transport(asyncio.Transport):
    def __init__(self, protocol: Any, connect: Callable[[], Awaitable[Any]], req: Any, timeout: float | None) -> None:
        super().__init__()
        self._protocol, self._connect, self._req, self._timeout = protocol, connect, req, timeout
        self._outgoing, self._is_whole, self._is_closed = http_bytes.Outgoing(), False, False
        self._may_feed = asyncio.Event()
        self._may_feed.set()
        self._feeding: asyncio.Task[None] | None = None

    async def exchange(self) -> None:
        if not self._is_whole:
            return  # its body raised, and aiohttp is about to say so
        self._protocol._read_timeout = None  # the real connection keeps the time, so that a pause doesn't use it up
        self._protocol._drop_timeout()
        url = self._req.url
        request = self._outgoing.request(http_bytes.origin(url.scheme, url.raw_host, url.port))
        self._feeding = asyncio.create_task(self._feed(await http_calls.arespond(request, self._send)))

    async def _send(self, request: HttpRequest) -> AsyncArriving:
        live = await self._connect()
        if proxy_key := self._req.headers.get("Proxy-Authorization"):  # connecting has added it
            request = replace(request, headers=[*request.headers, ("Proxy-Authorization", proxy_key)])
        try:
            live.protocol.set_response_params(
                skip_payload=request.method == "HEAD",
                read_until_eof=True,
                auto_decompress=False,
                read_timeout=self._timeout,
                max_line_size=_LONGEST_HEADER,
                max_field_size=_LONGEST_HEADER,
            )
            live.transport.write(self._outgoing.rewritten(request))
            live.protocol.start_timeout()
            message, payload = await live.protocol.read()
            while message.code < 200:
                message, payload = await live.protocol.read()
        except BaseException:
            live.close()
            raise

        async def chunks() -> AsyncIterator[bytes]:
            try:
                while chunk := await payload.readany():
                    yield chunk
            finally:
                live.release()  # aiohttp closes it if it has not been read to its end

        async def close() -> None:
            live.close()

        headers = [(key.decode("latin-1"), value.decode("latin-1")) for key, value in message.raw_headers]
        return AsyncArriving(message.code, headers, chunks(), message.reason, close)

    async def _feed(self, response: AsyncArriving) -> None:
        protocol, headers = self._protocol, response.headers
        try:
            protocol.data_received(http_bytes.head_of(response))
            async for chunk in response.chunks:
                protocol.data_received(http_bytes.framed(headers, chunk))
                await self._may_feed.wait()
            if last := http_bytes.ending(headers):
                protocol.data_received(last)
            elif not header(headers, "content-length"):
                protocol.connection_lost(None)
        except Exception as error:
            (protocol._payload or protocol).set_exception(error)
        finally:
            await response.close()

    def write(self, data: Any) -> None:
        self._is_whole = self._outgoing.add(bytes(data))

    def writelines(self, list_of_data: Iterable[Any]) -> None:
        self.write(b"".join(list_of_data))

    def pause_reading(self) -> None:
        self._may_feed.clear()

    def resume_reading(self) -> None:
        self._may_feed.set()

    def is_closing(self) -> bool:
        return self._is_closed

    def close(self) -> None:
        self._is_closed = True
        if self._feeding:
            self._feeding.cancel()

    abort = close
