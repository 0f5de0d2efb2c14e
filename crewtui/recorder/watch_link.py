"""Sending runs to the screen of `crewtui watch`, which may hold them. If it can't be reached, they go on unseen."""

from __future__ import annotations

import contextlib
import itertools
import os
import socket
import sys
import threading
from concurrent.futures import Future
from typing import BinaryIO, cast

from ..capture import boundary, missing_keys, scopes
from ..capture.link import Asking, Connected, Link
from ..wire.kinds import KINDS
from ..wire.protocol import ErrorInfo, FromChild, VerdictMessage, encode
from ..wire.run_files import Head, Source
from ..wire.watching import HOST, Begun, Failed, Hello, Screen
from .backlog import RunLink, Timed, note_callers
from .runs import RecordedRun

_CONNECT_SECONDS = 10
_STOPPED: ErrorInfo = {"type": "RuntimeError", "module": "builtins", "message": "this request was stopped in crewtui"}


def open_link(screen: Screen, run: RecordedRun, head: Head, source: Source) -> RunLink:
    return _WatchLink(screen, run, {"head": head, "source": source})


def report_failure(screen: Screen, run: RecordedRun, error: ErrorInfo) -> None:
    with contextlib.suppress(OSError):
        for stream in _connect(screen, run, None, {"label": run.label, "error": error}):
            stream.close()


def _connect(screen: Screen, run: RecordedRun, begun: Begun | None, failed: Failed | None) -> tuple[BinaryIO, BinaryIO]:
    with boundary.unwatched(), socket.create_connection((HOST, screen["port"]), _CONNECT_SECONDS) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        incoming = connection.makefile("rb")
        if incoming.readline(len(screen["word"]) + 1).decode(errors="replace").strip() != screen["word"]:
            raise ConnectionError("another program has the screen's port")
        secrets = [*scopes.process.hidden, *run.hidden]
        hello: Hello = {
            "reply": screen["reply"],
            "python": sys.executable,
            "environment": dict(os.environ),
            "secrets": secrets,
            "begun": begun,
            "failed": failed,
        }
        connection.sendall(encode(hello))
        connection.settimeout(None)
        return cast(BinaryIO, incoming), cast(BinaryIO, connection.makefile("wb"))  # these keep it open


class _Connection(Connected):
    """If the screen hangs up before the run has ended, the user has stopped the run, so each further step fails."""

    watched = False  # a service's replies are not streamed for our sake

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._entering: dict[int, str] = {}
        self._is_stopped = False
        super().__init__(incoming, outgoing)

    def post(self, message: Asking) -> Future[VerdictMessage]:
        if message["type"] == "enter":
            self._entering[message["id"]] = message["kind"]
        else:
            self._entering.pop(message["id"], None)
        answer = super().post(message)
        if self._is_stopped:
            self.gone()
        return answer

    def _listen(self) -> None:
        with self._incoming:
            super()._listen()

    def gone(self) -> None:
        self._is_stopped = True
        for span_id in self.waiting():
            kind = self._entering.get(span_id)
            verdict: VerdictMessage = {"type": "verdict", "id": span_id, "action": "go" if kind else "accept"}
            if kind and not KINDS[kind].quiet:  # the program may need its own requests to clean up
                verdict |= {"action": "raise", "error": _STOPPED}
            self.deliver(verdict)
        with contextlib.suppress(OSError):
            self._outgoing.close()


class _WatchLink(RunLink):
    unattended = False

    def __init__(self, screen: Screen, run: RecordedRun, begun: Begun) -> None:
        super().__init__()
        self._screen, self._run, self._begun = screen, run, begun
        self._lock = threading.RLock()
        self.resume()

    def resume(self) -> None:
        """Work that outlives its request is a run of its own."""
        self._entered: set[int] = set()
        self._secrets, self._keys = len(scopes.process.hidden), 0
        self._link = Link()
        with contextlib.suppress(OSError), boundary.unwatched():
            self._link = _Connection(*_connect(self._screen, self._run, self._begun, None))

    def ask(self, message: Asking) -> VerdictMessage:
        return self.post(message).result()

    def post(self, message: Asking) -> Future[VerdictMessage]:
        with self._lock:
            if message["type"] == "terminal" or not self._admit(message):
                return Link.post(self, message)
            return self._link.post(message)

    def tell(self, message: FromChild) -> None:
        with self._lock:
            if self._admit(message):
                self._link.tell(message)

    def take(self, messages: list[Timed]) -> None:
        for _, message in messages:
            self.tell(cast(FromChild, {**message, "past": True}))

    def clock(self) -> float:
        return self._link.clock()

    def end(self, status: str, error: ErrorInfo | None, result: str, log: str) -> None:
        with self._lock:
            self.tell({"type": "done", "error": error})
            self._link = Link()

    def _admit(self, message: FromChild) -> bool:
        """Whether the screen can make sense of the message. First it is told what other requests have found."""
        for secret in itertools.islice(scopes.process.hidden.copy(), self._secrets, None):
            self._secrets += 1
            self._link.tell({"type": "secret", "value": secret})
        for key, template in itertools.islice(missing_keys.templates.copy().items(), self._keys, None):
            self._keys += 1
            self._link.tell({"type": "keep", "key": key, "values": [template]})
        if message["type"] == "enter":
            note_callers(message)
            self._entered.add(message["id"])
            message["parent"] = message["parent"] if message["parent"] in self._entered else None
        return message.get("id") in self._entered or "id" not in message
