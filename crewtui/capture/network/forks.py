"""A forked copy of the process, such as a multiprocessing worker, talks to the debugger through its parent.

It can't use the channel itself: it has no thread that reads verdicts, and its writes would mix with the parent's.
"""

from __future__ import annotations

import itertools
import json
import os
import socket
import threading
from concurrent.futures import Future
from contextlib import suppress

from ...wire.protocol import FromChild, VerdictMessage, encode
from .. import spans
from ..link import Asking, Link
from ..overrides import overrides

_forking = threading.local()


def install() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_in_child)


class _ThroughParent(Link):
    def __init__(self, connection: socket.socket) -> None:
        self.ids = itertools.count(os.getpid() << 32)
        self._connection, self._sending = connection, threading.Lock()
        self._waiting: dict[int, Future[VerdictMessage]] = {}
        self._first_question = threading.Lock()

    def post(self, message: Asking) -> Future[VerdictMessage]:
        if self._first_question.acquire(blocking=False):
            threading.Thread(target=self._listen, name="crewtui channel", daemon=True).start()
        answer = self._waiting[message["id"]] = Future()
        answer.set_running_or_notify_cancel()
        self.tell(message)
        return answer

    def tell(self, message: FromChild) -> None:
        if message["type"] != "keep":  # workers run in no fixed order, so a replay couldn't give these back
            with self._sending:
                self._connection.sendall(encode(message))

    def _listen(self) -> None:
        for verdict in map(json.loads, self._connection.makefile("rb")):
            self._waiting.pop(verdict["id"]).set_result(verdict)


def _before() -> None:
    _forking.ends = socket.socketpair()
    for end in _forking.ends:
        end.settimeout(None)  # whatever default the program has set


def _in_parent() -> None:
    ours, theirs = _forking.ends
    theirs.close()
    threading.Thread(target=_relay, args=(ours,), name="crewtui relay", daemon=True).start()


def _in_child() -> None:
    parents, ours = _forking.ends
    parents.close()
    spans.link, overrides.kept = _ThroughParent(ours), {}


def _relay(connection: socket.socket) -> None:
    sending = threading.Lock()

    def pass_back(answer: Future[VerdictMessage]) -> None:
        with sending, suppress(OSError):
            connection.sendall(encode(answer.result()))

    with connection, connection.makefile("rb") as lines, suppress(OSError, ValueError):  # it may be killed mid-line
        for message in map(json.loads, lines):
            if message["type"] in ("enter", "exit", "terminal"):
                spans.link.post(message).add_done_callback(pass_back)
            else:
                spans.link.tell(message)
