"""Recording a live response's body while the program gets it as it would have.

A body of a known length is read at once. Any other may never end, so it is read beside the program, which gets each
chunk as it comes. Reading ahead also records a response that the program never looks at.
"""

from __future__ import annotations

import queue
import re
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .. import spans
from ..overrides import overrides
from .exchange import Arriving, AsyncArriving, Headers, header
from .request_span import LARGEST_STORED, off_loop

# Gets the whole body, or the error that cut it short, or None if it can't be stored. Only the first call counts.
Ending = Callable[[bytes | Exception | None], None]

_STREAM = re.compile(r"event-?stream|ndjson|jsonl|json-seq|stream\+json|x-mixed-replace")
_PATIENCE = 1.0  # seconds that the program waits for the end of a body that isn't meant as a stream
_GRACE = 0.25  # seconds for the end to come once the program has stopped reading
_BRIEF_GRACE, _READ_AT_ONCE = 0.02, 64 * 1024  # the same in a service, and the bytes that it may be made to wait for
_reading: set[Any] = set()  # an event loop holds its tasks weakly


class _Tape:
    """The chunks so far, and then how they ended."""

    def __init__(self, response: Arriving | AsyncArriving, ending: Ending, largest: float) -> None:
        length = header(response.headers, "content-length")
        self.length = int(length) if length.isdecimal() else None
        self.patience = 0 if is_stream(response.headers) else _PATIENCE
        self.grace = _GRACE
        if overrides.recording:
            self.length = self.length if (self.length or 0) <= _READ_AT_ONCE else None
            self.patience, self.grace = 0, _BRIEF_GRACE
        self.error: Exception | None = None
        self.is_whole = self.is_abandoned = False
        self._ending, self._chunks, self._size, self._largest = ending, list[bytes](), 0, largest

    def add(self, chunk: bytes) -> bool:
        """Whether to go on reading ahead."""
        self._chunks.append(chunk)
        self._size += len(chunk)
        return self._size <= self._largest and not self.is_abandoned

    def end(self) -> None:
        self._ending(b"".join(self._chunks) if self.is_whole else self.error)
        self._chunks.clear()

    def abandon(self) -> None:
        self.is_abandoned = True
        spans.in_thread(lambda: self._ending(None))


def is_stream(headers: Headers) -> bool:
    return bool(_STREAM.search(header(headers, "content-type")))


def recorded(response: Arriving, ending: Ending, largest: float = LARGEST_STORED) -> Arriving:
    tape, ended = _Tape(response, ending, largest), threading.Event()
    ahead: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def read_ahead() -> None:
        try:
            for chunk in response.chunks:
                ahead.put(chunk)
                if not tape.add(chunk):
                    break
            else:
                tape.is_whole = True
        except Exception as error:
            tape.error = error
        if tape.is_abandoned:
            response.close()
        tape.end()
        ahead.put(None)
        ended.set()

    def chunks() -> Iterator[bytes]:
        yield from iter(ahead.get, None)
        if tape.error:
            raise tape.error
        yield from response.chunks

    def close() -> None:
        if ended.wait(tape.grace):
            response.close()
        else:
            tape.abandon()  # closing a socket that another thread is reading would block

    if tape.length is None:
        spans.in_thread(read_ahead)
        ended.wait(tape.patience)
    else:
        read_ahead()
    return replace(response, chunks=chunks(), close=close)


async def arecorded(response: AsyncArriving, ending: Ending, largest: float = LARGEST_STORED) -> AsyncArriving:
    import asyncio

    tape = _Tape(response, ending, largest)
    ahead: asyncio.Queue[bytes | None] = asyncio.Queue()

    async def read_ahead() -> None:
        try:
            async for chunk in response.chunks:
                ahead.put_nowait(chunk)
                if not tape.add(chunk):
                    break
            else:
                tape.is_whole = True
        except Exception as error:
            tape.error = error
        except asyncio.CancelledError:
            tape.abandon()
            raise
        await off_loop(tape.end)
        ahead.put_nowait(None)

    async def chunks() -> AsyncIterator[bytes]:
        while (chunk := await ahead.get()) is not None:
            yield chunk
        if tape.error:
            raise tape.error
        async for chunk in response.chunks:
            yield chunk

    async def close() -> None:
        try:
            await asyncio.wait([task], timeout=tape.grace)
        finally:
            task.cancel()
            with suppress(Exception):
                await response.close()

    _reading.add(task := asyncio.create_task(read_ahead()))
    task.add_done_callback(_reading.discard)
    try:
        await asyncio.wait([task], timeout=tape.patience if tape.length is None else None)
    except asyncio.CancelledError:
        task.cancel()
        raise
    return replace(response, chunks=chunks(), close=close)
