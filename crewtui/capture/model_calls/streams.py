"""Passing a model's stream on to the program as it arrives.

The whole reply is paid for, so it is recorded even if the program stops reading. Closing the stream waits for that,
and so does its last event, after which a program may exit without closing it. A recorded service is free to
hang up, as it would without us.
"""

from __future__ import annotations

import atexit
import math
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import replace

from .. import boundary
from ..network import bodies
from ..network.exchange import Arriving, AsyncArriving
from ..overrides import overrides

_LAST_EVENT = re.compile(rb'data: ?\[DONE]|"(message_stop|response\.completed)"|"done": ?true')
_CHUNKED = ("Transfer-Encoding", "chunked")  # or urllib3 would wait until it has filled a buffer


def is_stream(response: Arriving | AsyncArriving) -> bool:
    return response.status == 200 and bodies.is_stream(response.headers)


def passed_on(response: Arriving, ending: bodies.Ending) -> Arriving:
    def chunks() -> Iterator[bytes]:
        for chunk in ahead.chunks:
            yield b"".join([chunk, *ahead.chunks]) if _LAST_EVENT.search(chunk) else chunk

    def close() -> None:
        atexit.unregister(close)
        with suppress(Exception):
            for _ in () if overrides.recording else ahead.chunks:
                pass
        ahead.close()

    with boundary.unwatched():
        ahead = bodies.recorded(response, ending, largest=math.inf)
    atexit.register(close)
    return replace(ahead, headers=[*ahead.headers, _CHUNKED], chunks=chunks(), close=close)


async def apassed_on(response: AsyncArriving, ending: bodies.Ending) -> AsyncArriving:
    async def chunks() -> AsyncIterator[bytes]:
        async for chunk in ahead.chunks:
            rest = [each async for each in ahead.chunks] if _LAST_EVENT.search(chunk) else []
            yield b"".join([chunk, *rest])

    async def close() -> None:
        with suppress(Exception):  # a cancelled read has ended the chunks, so a timeout doesn't wait here
            if not overrides.recording:
                async for _ in ahead.chunks:
                    pass
        await ahead.close()

    with boundary.unwatched():
        ahead = await bodies.arecorded(response, ending, largest=math.inf)
    return replace(ahead, headers=[*ahead.headers, _CHUNKED], chunks=chunks(), close=close)
