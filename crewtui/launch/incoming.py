"""The pipe on which a child sends its messages."""

from __future__ import annotations

import contextlib
import json
import os
import selectors
import threading
from collections import deque
from collections.abc import Callable, Iterator
from typing import IO

from ..wire.protocol import MAX_MESSAGE_BYTES, encode

_SECRET_START = encode({"type": "secret"}).removesuffix(b"}\n")
_READ_BYTES = 64 * 1024


class Incoming:
    """One thread takes the lines. Another may `catch_up`, which tells `on_secret` of each secret sent so far.

    The log comes on another pipe, so a print could otherwise be read before a secret that was sent ahead of it.
    """

    def __init__(self, pipe: IO[bytes], on_secret: Callable[[str], None]) -> None:
        self._pipe, self._on_secret = pipe, on_secret
        os.set_blocking(pipe.fileno(), False)
        self._reading = threading.Lock()
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()
        self._ended = False
        self._bell: int | None = None  # wakes the thread that takes the lines, when another has read some

    def lines(self) -> Iterator[str]:
        """A last line without its end was cut short by a kill, and is left out."""
        ringing, self._bell = os.pipe()
        os.set_blocking(self._bell, False)
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(self._pipe, selectors.EVENT_READ)
                selector.register(ringing, selectors.EVENT_READ)
                while not self._ended or self._lines:
                    while self._lines:
                        yield self._lines.popleft().decode(errors="replace")
                    if not self._ended and any(key.fd == ringing for key, _ in selector.select()):
                        os.read(ringing, _READ_BYTES)
                    with self._reading:
                        self._read()
        finally:
            with self._reading:
                self._ended = True
                self._pipe.close()
                os.close(self._bell)
                os.close(ringing)

    def catch_up(self) -> None:
        with self._reading:
            if self._read() and self._bell is not None:
                with contextlib.suppress(BlockingIOError):
                    os.write(self._bell, b".")

    def _read(self) -> bool:
        """Take all that the pipe holds, without waiting. Says whether there was anything, or its end."""
        has_read = False
        with contextlib.suppress(BlockingIOError):
            while not self._ended:
                data = os.read(self._pipe.fileno(), _READ_BYTES)
                has_read = True
                self._add(data)
                self._ended = not data or len(self._partial) > MAX_MESSAGE_BYTES
                if len(data) < _READ_BYTES:
                    break
        return has_read

    def _add(self, data: bytes) -> None:
        *whole, rest = data.split(b"\n")
        for end in whole:
            line, self._partial = bytes(self._partial + end), bytearray()
            if line.startswith(_SECRET_START):
                with contextlib.suppress(ValueError, KeyError):  # whoever takes the line will report it
                    self._on_secret(str(json.loads(line)["value"]))
            self._lines.append(line)
        self._partial += rest
