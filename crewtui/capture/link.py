"""The child's end of the channel, and the stand-in for it outside the debugger."""

from __future__ import annotations

import itertools
import os
import queue
import threading
import time
from concurrent.futures import Future
from typing import BinaryIO

from ..wire.conversations import Shortener
from ..wire.protocol import (
    BorrowTerminal,
    Enter,
    Exit,
    FromChild,
    Start,
    VerdictMessage,
    Warm,
    decode,
)
from ..wire.system import empty_input, end_own_tree, set_up_streams

Asking = Enter | Exit | BorrowTerminal  # the messages that get a verdict


class Link:
    """No debugger is attached: every span goes ahead."""

    unattended = False  # nobody can stop the run at an exit, so none is waited on
    watched = False  # whether anyone would see streamed text

    def __init__(self) -> None:
        self.ids = itertools.count(1)

    def ask(self, message: Asking) -> VerdictMessage:
        """Send a message and wait for its verdict."""
        return self.post(message).result()

    def post(self, message: Asking) -> Future[VerdictMessage]:
        """Send a message, and leave the waiting to the caller."""
        answer: Future[VerdictMessage] = Future()
        answer.set_result(
            {"type": "verdict", "id": message["id"], "action": "go" if message["type"] == "enter" else "accept"}
        )
        return answer

    def tell(self, message: FromChild) -> None:
        """Send a message that needs no answer."""

    def flush(self) -> None:
        """Send the exits that were to travel with the next message."""

    def clock(self) -> float:
        """Seconds, not counting time spent paused."""
        return time.monotonic()


class Connected(Link):
    """Talks to the debugger over two streams."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        super().__init__()
        self.orders: queue.SimpleQueue[Warm | Start] = queue.SimpleQueue()
        self._incoming, self._outgoing = incoming, outgoing
        self._sending = threading.Lock()
        self._conversations = Shortener()
        self._counting = threading.Lock()
        self._waiting: dict[int, Future[VerdictMessage]] = {}
        self._waiting_since = self._waited = 0.0
        threading.Thread(target=self._listen, name="crewtui channel", daemon=True).start()

    def post(self, message: Asking) -> Future[VerdictMessage]:
        if self.unattended and message["type"] == "exit":
            # The debugger has a served call's result already, so that exit can travel with the next message.
            self._write(message, flush=not message.get("same"))
            return super().post(message)
        answer: Future[VerdictMessage] = Future()
        answer.set_running_or_notify_cancel()  # a verdict will come, even if its coroutine is cancelled
        with self._counting:
            if not self._waiting:
                self._waiting_since = time.monotonic()
            self._waiting[message["id"]] = answer
        try:
            self.tell(message)
        except Exception:
            self._stop_waiting(message["id"])
            raise
        return answer

    def tell(self, message: FromChild) -> None:
        self._write(message, flush=True)

    def flush(self) -> None:
        self._write(None, flush=True)

    def _write(self, message: FromChild | None, flush: bool) -> None:
        with self._sending:
            line = self._conversations.line_for(message) if message else b""
            try:
                self._outgoing.write(line)
                if flush:
                    self._outgoing.flush()
            except (OSError, ValueError):
                self.gone()

    def gone(self) -> None:
        """The debugger has hung up."""
        raise NotImplementedError

    def waiting(self) -> list[int]:
        with self._counting:
            return list(self._waiting)

    def deliver(self, verdict: VerdictMessage) -> None:
        if answer := self._stop_waiting(verdict["id"]):
            answer.set_result(verdict)

    def clock(self) -> float:
        with self._counting:
            return (self._waiting_since if self._waiting else time.monotonic()) - self._waited

    def _listen(self) -> None:
        try:
            for line in self._incoming:
                message = decode(line.decode())
                if message["type"] == "verdict":
                    self.deliver(message)
                else:
                    self.orders.put(message)
        except OSError:
            pass
        finally:
            self.gone()

    def _stop_waiting(self, span_id: int) -> Future[VerdictMessage] | None:
        with self._counting:
            answer = self._waiting.pop(span_id, None)
            if answer and not self._waiting:
                self._waited += time.monotonic() - self._waiting_since
            return answer


class Channel(Connected):
    """A child's link. It uses private copies of descriptors 0 and 1, so that the user's prints become a log."""

    def __init__(self) -> None:
        incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(empty_input(), 0)
        os.dup2(2, 1)
        set_up_streams()
        super().__init__(incoming, outgoing)

    def gone(self) -> None:
        end_own_tree()
