"""One HTTP request and its response, in a form that no client library owns."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, replace

Headers = list[tuple[str, str]]


@dataclass(frozen=True)
class HttpRequest:
    method: str
    url: str
    headers: Headers
    body: bytes


@dataclass(frozen=True)
class HttpResponse:
    """A whole response. Its body is decompressed, and its headers say nothing of an encoding or a length."""

    status: int
    headers: Headers
    body: bytes


@dataclass(frozen=True)
class Arriving:
    """A response whose headers have come. The chunks are encoded as those say, and reading them all closes it."""

    status: int
    headers: Headers
    chunks: Iterator[bytes]
    reason: str = ""
    close: Callable[[], None] = lambda: None  # for a reader that stops early


async def _nothing_to_close() -> None:
    pass


@dataclass(frozen=True)
class AsyncArriving:
    status: int
    headers: Headers
    chunks: AsyncIterator[bytes]
    reason: str = ""
    close: Callable[[], Awaitable[None]] = _nothing_to_close


# These really send a request, through the client that the program used. It may differ from the program's in its body.
Send = Callable[[HttpRequest], Arriving]
AsyncSend = Callable[[HttpRequest], Awaitable[AsyncArriving]]


def header(headers: Headers, name: str) -> str:
    for key, value in headers:
        if key.lower() == name:
            return value
    return ""


def without(headers: Headers, *names: str) -> Headers:
    return [(key, value) for key, value in headers if key.lower() not in names]


def with_true_length(request: HttpRequest) -> HttpRequest:
    if not header(request.headers, "content-length"):
        return request
    length = str(len(request.body))
    headers = [(key, length if key.lower() == "content-length" else value) for key, value in request.headers]
    return replace(request, headers=headers)


def whole(status: int, headers: Headers, body: bytes, reason: str = "") -> Arriving:
    """A response that is already here."""
    if body or not header(headers, "content-length"):  # the answer to a HEAD has a length and no body
        headers = [*without(headers, "content-length", "transfer-encoding"), ("Content-Length", str(len(body)))]
    return Arriving(status, headers, iter([body]), reason or _usual_reason(status))


@functools.cache
def _usual_reason(status: int) -> str:
    from http import HTTPStatus

    return next((known.phrase for known in HTTPStatus if known == status), "")


def as_async(response: Arriving) -> AsyncArriving:
    """The response in async form. Its chunks must all be in memory."""

    async def chunks() -> AsyncIterator[bytes]:
        for chunk in response.chunks:
            yield chunk

    return AsyncArriving(response.status, response.headers, chunks(), response.reason)
