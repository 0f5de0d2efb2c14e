"""Reading a child's messages and its log, with every secret hidden before anyone else sees them."""

from __future__ import annotations

import json
import threading
from collections.abc import Callable

from ..runs.errors import DebuggerError
from ..wire.protocol import Done, Enter, Exit, FromChild, Keep, Start, Text
from .child import Child

LOG_CHARACTERS = 200_000  # only the end of the log is kept

RunMessage = Enter | Exit | Text | Keep | Done


class Connection:
    """`receive`, `changed` and `lost` are called on a reader thread, with `lock` held. `logged` is called without it.

    `lost` gets the cause, and whether the child simply died.
    """

    def __init__(
        self,
        child: Child,
        lock: threading.Condition,
        receive: Callable[[RunMessage], None],
        changed: Callable[[], None],
        lost: Callable[[str, bool], None],
        logged: Callable[[str], None],
    ) -> None:
        self.child = child
        self.log = ""
        self.closed = False
        self.terminal_request: int | None = None  # the user's code is waiting at a `breakpoint()`
        self._terminal_returned = threading.Event()
        self._lock, self._receive, self._changed, self._lost, self._logged = lock, receive, changed, lost, logged
        self._log_reader = threading.Thread(target=self._read_log, daemon=True)

    def start(self, order: Start) -> None:
        self._log_reader.start()
        threading.Thread(target=self._read, daemon=True).start()
        self.child.send(order)

    def close(self) -> None:
        self.child.kill()
        self._log_reader.join(timeout=1)  # a process that left the group may still hold the pipe
        self.closed = True
        self._terminal_returned.set()

    def lend_terminal(self, tty: str | None) -> None:
        """Let pdb use this terminal, and wait until it is given back. With None, the `breakpoint()` is passed over."""
        with self._lock:
            request, self.terminal_request = self.terminal_request, None
            self.child.send({"type": "verdict", "id": request, "action": "use", "result": tty})
        if tty:
            self._terminal_returned.wait()

    def add_to_log(self, text: str) -> None:
        if text:
            self.log = (self.log + text)[-LOG_CHARACTERS:]
            self._logged(text)

    def _read(self) -> None:
        died = False
        try:
            for line in self.child.lines():
                with self._lock:
                    if self.closed:
                        return
                    self._dispatch(json.loads(self.child.secrets.scrub(line)))
                    self._changed()
            self.child.kill()
            died, cause = True, f"the crew's process {self.child.cause_of_death()}"
        except DebuggerError as error:
            cause = str(error)
        except Exception as error:  # a run must never be left hanging
            cause = f"the crew's process sent a message that can't be used: {error!r}"
        with self._lock:
            self._lost(cause, died)
            self._changed()

    def _dispatch(self, message: FromChild) -> None:
        if message["type"] == "secret":
            self.child.secrets.add(message["value"])
        elif message["type"] == "terminal":
            self._terminal_returned.clear()
            self.terminal_request = message["id"]
        elif message["type"] == "resume":
            self._terminal_returned.set()
        else:
            self._receive(message)

    def _read_log(self) -> None:
        for text in self.child.log():
            self.add_to_log(self.child.secrets.scrub(text))
