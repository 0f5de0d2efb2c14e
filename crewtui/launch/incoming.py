"""The pipe on which a child sends its messages."""

from __future__ import annotations

import contextlib
import json
import threading
from collections import deque
from collections.abc import Callable, Iterator

from ..system import Inlet
from ..wire.protocol import MAX_MESSAGE_BYTES, encode

_SECRET_START = encode({"type": "secret"}).removesuffix(b"}\n")


class Incoming:
    """One thread takes the lines. Another may `catch_up`, which tells `on_secret` of each secret sent so far.

    The log comes on another pipe, so a print could otherwise be read before a secret that was sent ahead of it.
    """

    def __init__(self, pipe: Inlet, on_secret: Callable[[str], None]) -> None:
        self._pipe, self._on_secret = pipe, on_secret
        self._reading = threading.Lock()
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()
        self._ended = self._closed = False

    def lines(self) -> Iterator[str]:
        """A last line without its end was cut short by a kill, and is left out."""
        try:
            while not self._ended or self._lines:
                while self._lines:
                    yield self._lines.popleft().decode(errors="replace")
                if not self._ended:
                    self._pipe.wait()
                with self._reading:
                    self._read()
        finally:
            self.close()

    def catch_up(self) -> None:
        with self._reading:
            has_read = False
            while self._read():
                has_read = True
            if has_read:
                self._pipe.wake()

    def finish(self) -> None:
        """The child is gone. A daemon that it has forked may hold the pipe open, so its end is not waited for."""
        self.catch_up()
        with self._reading:
            if not self._ended:
                self._ended = True
                self._pipe.wake()

    def close(self) -> None:
        with self._reading:
            if not self._closed:
                self._pipe.close()
            self._ended = self._closed = True

    def _read(self) -> bool:
        """Read without waiting. Says whether there was anything, or the pipe's end."""
        if self._ended:
            return False
        try:
            self._add(data := self._pipe.read())
        except BlockingIOError:
            return False
        self._ended = not data or len(self._partial) > MAX_MESSAGE_BYTES
        return True

    def _add(self, data: bytes) -> None:
        *whole, rest = data.split(b"\n")
        if whole and self._partial:
            whole[0], self._partial = bytes(self._partial + whole[0]), bytearray()
        for line in whole:
            if line.startswith(_SECRET_START):
                with contextlib.suppress(ValueError, KeyError):  # whoever takes the line will report it
                    self._on_secret(str(json.loads(line)["value"]))
            self._lines.append(line)
        self._partial += rest
