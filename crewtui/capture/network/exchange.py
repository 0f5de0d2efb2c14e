"""One HTTP request and its response, in a form that no client library owns."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass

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
    """A live response whose headers have come. The chunks are decompressed, and reading them all closes it."""

    status: int
    headers: Headers
    chunks: Iterator[bytes]


@dataclass(frozen=True)
class AsyncArriving:
    status: int
    headers: Headers
    chunks: AsyncIterator[bytes]


# These really send a request, through the client that the program used. It may differ from the program's in its body.
Send = Callable[[HttpRequest], Arriving]
AsyncSend = Callable[[HttpRequest], Awaitable[AsyncArriving]]
