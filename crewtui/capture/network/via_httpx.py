"""httpx, and httpx2, which has the same transports."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Iterator
from typing import Any

from .. import boundary
from ..patching import Original, wrap_method
from . import http_calls
from .exchange import Arriving, AsyncArriving, Headers, HttpRequest
from .request_span import in_asyncio, in_program, off_loop


def patch(httpx: Any) -> None:
    class Body(httpx.SyncByteStream):  # type: ignore[misc]
        def __init__(self, response: Arriving) -> None:
            self._chunks, self.close = response.chunks, response.close

        def __iter__(self) -> Iterator[bytes]:
            return self._chunks

    class AsyncBody(httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, response: AsyncArriving) -> None:
            self._chunks, self.aclose = response.chunks, response.close

        def __aiter__(self) -> AsyncIterator[bytes]:
            return self._chunks

    def handle(original: Original, transport: Any, request: Any) -> Any:
        if not in_program():
            return original(transport, request)
        headers, extensions = _text(request.headers), dict[str, Any]()
        if not http_calls.is_recordable(headers):
            http_calls.let_through(request.method, str(request.url), headers)
            with boundary.unwatched():
                return original(transport, request)

        def send(outgoing: HttpRequest) -> Arriving:
            live = original(transport, rebuilt(request, asked, outgoing))
            extensions.update(live.extensions)
            return Arriving(live.status_code, _text(live.headers), live.iter_raw(), live.reason_phrase, live.close)

        asked = HttpRequest(request.method, str(request.url), headers, b"".join(request.stream))
        response = http_calls.respond(asked, send)
        return answer(response, Body(response), extensions)

    async def handle_async(original: Original, transport: Any, request: Any) -> Any:
        if not (in_program() and in_asyncio()):  # under trio, its connection is all that is seen
            return await original(transport, request)
        headers, extensions = _text(request.headers), dict[str, Any]()
        if not http_calls.is_recordable(headers):
            await off_loop(functools.partial(http_calls.let_through, request.method, str(request.url), headers))
            with boundary.unwatched():
                return await original(transport, request)

        async def send(outgoing: HttpRequest) -> AsyncArriving:
            live = await original(transport, rebuilt(request, asked, outgoing))
            extensions.update(live.extensions)
            chunks = live.aiter_raw()
            return AsyncArriving(live.status_code, _text(live.headers), chunks, live.reason_phrase, live.aclose)

        body = b"".join([chunk async for chunk in request.stream])
        asked = HttpRequest(request.method, str(request.url), headers, body)
        response = await http_calls.arespond(asked, send)
        return answer(response, AsyncBody(response), extensions)

    def rebuilt(request: Any, asked: HttpRequest, outgoing: HttpRequest) -> Any:
        if outgoing == asked and type(request.stream) is httpx.ByteStream:  # which can be read again
            return request
        headers, stream = _raw(outgoing.headers), httpx.ByteStream(outgoing.body)
        return httpx.Request(
            outgoing.method, outgoing.url, headers=headers, stream=stream, extensions=request.extensions
        )

    def answer(response: Arriving | AsyncArriving, body: Any, extensions: dict[str, Any]) -> Any:
        extensions = {"http_version": b"HTTP/1.1", **extensions, "reason_phrase": response.reason.encode()}
        return httpx.Response(response.status, headers=_raw(response.headers), stream=body, extensions=extensions)

    wrap_method(httpx.HTTPTransport, "handle_request", handle)
    wrap_method(httpx.AsyncHTTPTransport, "handle_async_request", handle_async)


def _text(headers: Any) -> Headers:
    return [(key.decode("latin-1"), value.decode("latin-1")) for key, value in headers.raw]


def _raw(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(key.encode("latin-1"), value.encode("latin-1", "replace")) for key, value in headers]
