"""HTTP/1.1 as bytes, for the clients that are met at their connection. Their own parsers then do the rest."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any

from .exchange import Arriving, AsyncArriving, Headers, HttpRequest, header

CHUNK_SIZE = 64 * 1024


class Outgoing:
    """Collects what a client writes, until that makes a whole request."""

    def __init__(self) -> None:
        self.data = bytearray()
        self.method = self.path = ""  # these and `headers` are known once the head is whole
        self.headers: Headers = []
        self._body, self._parsed = bytearray(), 0

    def add(self, data: bytes) -> bool:
        """Whether the request is whole."""
        self.data += data
        if not self.method:
            if (end := self.data.find(b"\r\n\r\n")) < 0:
                return False
            first, *lines = self.data[:end].decode("latin-1").split("\r\n")
            self.method, self.path = first.split(" ")[:2]
            self.headers = [(key, value.strip()) for key, _, value in (line.partition(":") for line in lines)]
            self._parsed = end + 4
        if _is_chunked(self.headers):
            return self._take_chunks()
        if len(self.data) - self._parsed < int(header(self.headers, "content-length") or 0):
            return False
        self._body = self.data[self._parsed :]
        return True

    def url(self, origin: str) -> str:
        return origin + self.path if self.path.startswith("/") else self.path  # a proxy is given the whole address

    def request(self, origin: str) -> HttpRequest:
        return HttpRequest(self.method, self.url(origin), self.headers, bytes(self._body))

    def rewritten(self, request: HttpRequest) -> bytes:
        """What to send for this request, which may have been changed."""
        path = "/" + request.url.split("/", 3)[3] if self.path.startswith("/") else request.url
        head = _head(f"{request.method} {path} HTTP/1.1", request.headers)
        return head + framed(request.headers, request.body) + ending(request.headers)

    def _take_chunks(self) -> bool:
        while (line_end := self.data.find(b"\r\n", self._parsed)) >= 0:
            size = int(self.data[self._parsed : line_end].partition(b";")[0], 16)
            if len(self.data) < line_end + size + 4:
                break
            if size == 0:
                return True
            self._body += self.data[line_end + 2 : line_end + 2 + size]
            self._parsed = line_end + size + 4
        return False


def head_of(response: Arriving | AsyncArriving) -> bytes:
    return _head(f"HTTP/1.1 {response.status} {response.reason}", response.headers)


def framed(headers: Headers, chunk: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunk and _is_chunked(headers) else chunk


def ending(headers: Headers) -> bytes:
    return b"0\r\n\r\n" if _is_chunked(headers) else b""


def origin(scheme: str, host: str, port: int | None) -> str:
    host = f"[{host}]" if ":" in host and not host.startswith("[") else host
    return f"{scheme}://{host}" + ("" if port in (None, {"http": 80, "https": 443}.get(scheme)) else f":{port}")


def parsed(response: Arriving, method: str, response_class: Any) -> Any:
    """The response as one of http.client's."""
    made = response_class(_Socket(response), method=method)
    made.begin()
    return made


def blocks(body: Any) -> Iterator[bytes]:
    """A request's body as blocks of bytes, from any of the forms that the clients take."""
    if hasattr(body, "read"):
        while block := body.read(CHUNK_SIZE):
            yield from blocks(block)
    elif isinstance(body, str):
        yield body.encode()
    elif body is not None:
        try:
            yield bytes(memoryview(body))
        except TypeError:
            for part in body:
                yield from blocks(part)


class _Socket(io.RawIOBase):
    def __init__(self, response: Arriving) -> None:
        self._response, self._parts, self._unread = response, self._all_parts(response), memoryview(b"")

    @staticmethod
    def _all_parts(response: Arriving) -> Iterator[bytes]:
        yield head_of(response)
        yield from (framed(response.headers, chunk) for chunk in response.chunks)
        yield ending(response.headers)

    def makefile(self, *_: object) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._unread = self._unread or memoryview(next(filter(None, self._parts), b""))
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        return size

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._response.close()


def _head(first_line: str, headers: Headers) -> bytes:
    lines = [first_line, *(f"{key}: {value}" for key, value in headers), "", ""]
    return "\r\n".join(lines).encode("latin-1", "replace")


def _is_chunked(headers: Headers) -> bool:
    return "chunked" in header(headers, "transfer-encoding").lower()
