"""Reading a child's messages and its log, with every secret hidden before anyone else sees them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

from ..runs.errors import DebuggerError
from ..wire.conversations import Lengthener
from ..wire.protocol import Done, Enter, Exit, FromChild, Keep, SpanInfo, Start, Text, decode
from ..wire.secrets import Secrets, with_bare_marks
from ..wire.secrets.values import forms_of, secrets_of_credential
from .format_1_secrets import Format1Secrets
from .streamed_secrets import Trickle

LOG_CHARACTERS = 200_000  # only the end of the log is kept

RunMessage = Enter | Exit | Text | Keep | Done


class Peer(Protocol):
    """Where a run happens: in a `Child`, or in one `Request` of a program that is watched."""

    environment: dict[str, str]
    secrets: Secrets

    def send(self, message: Mapping[str, Any]) -> None: ...
    def lines(self) -> Iterator[str]: ...
    def log(self) -> Iterator[str]: ...
    def kill(self) -> None: ...
    def discard(self) -> None: ...
    def cause_of_death(self) -> str: ...


class ChildConnection:
    """`receive`, `changed` and `lost` are called on a reader thread, with `lock` held. `logged` is called without it.

    `receive` says whether `changed` is due. `lost` gets the cause, and whether the child simply died.
    """

    def __init__(
        self,
        child: Peer,
        lock: threading.Condition,
        receive: Callable[[RunMessage], bool],
        changed: Callable[[], None],
        lost: Callable[[str, bool], None],
        logged: Callable[[str], None],
    ) -> None:
        self.child = child
        self.log = ""
        self.closed = False
        self.terminal_requests: list[int] = []  # one for each thread that is waiting at a `breakpoint()`
        self.format_1_secrets: Format1Secrets | None = None  # if runs of that format may serve this one
        self._terminal_returned = threading.Event()
        self._lock, self._receive, self._changed, self._lost, self._logged = lock, receive, changed, lost, logged
        self._log_reader = threading.Thread(target=self._read_log, daemon=True)
        self._log_lock = threading.Lock()
        self._streams: dict[int, Trickle] = {}
        self._conversations = Lengthener()
        self._last_info: tuple[SpanInfo, SpanInfo] = {}, {}  # as it came, and hidden. A tool's calls all have the same

    def start(self, order: Start) -> None:
        self._log_reader.start()
        threading.Thread(target=self._read, args=(order,), daemon=True).start()

    def close(self) -> None:
        if self._log_reader.ident is None:
            self.child.discard()
        else:
            self.child.kill()
            self._log_reader.join(timeout=1)  # a process that left the group may still hold the pipe
        self.closed = True
        self._terminal_returned.set()

    def lend_terminal(self, tty: str | None) -> None:
        """Let pdb use this terminal, and wait until it is given back. With None, the `breakpoint()` is passed over."""
        with self._lock:
            if self.closed or not self.terminal_requests:
                return
            request = self.terminal_requests.pop(0)
            self._terminal_returned.clear()
            self.child.send({"type": "verdict", "id": request, "action": "use", "result": tty})
        if tty:
            self._terminal_returned.wait()

    def add_to_log(self, text: str) -> None:
        if text:
            with self._log_lock:
                self.log = (self.log + text)[-LOG_CHARACTERS:]
            self._logged(text)

    def _read(self, order: Start) -> None:
        died = False
        try:
            self.child.send(order)  # here, since a long one waits until the child reads it
            for line in self.child.lines():
                with self._lock:
                    if self.closed:
                        return
                    if self._dispatch(decode(line)):
                        self._changed()
            self.child.kill()
            died, cause = True, f"the crew's process {self.child.cause_of_death()}"
        except DebuggerError as error:
            cause = str(error)
        except Exception as error:  # a run must never be left hanging
            cause = f"the crew's process sent a message that can't be used: {error!r}"
        with self._lock:
            self._lost(self.child.secrets.scrub_to_show(cause), died)
            self._changed()

    def _dispatch(self, message: FromChild) -> bool:
        self._conversations.lengthen(message)
        if message["type"] == "secret":
            self._on_secret(message["value"])
        elif message["type"] == "terminal":
            self.terminal_requests.append(message["id"])
        elif message["type"] == "resume":
            self._terminal_returned.set()
        elif message["type"] == "enter":
            return self._receive(self._hidden_enter(message))
        elif message["type"] == "chunk":
            stream = self._streams.setdefault(message["id"], Trickle(self.child.secrets, "word"))
            if text := stream.feed(message["text"]):
                self._receive({"type": "chunk", "id": message["id"], "text": text})
        else:
            if message["type"] == "exit" or message["type"] == "note":  # the stream has ended, or starts again
                self._streams.pop(message["id"], None)
            return self._receive(message if message.get("same") else self.child.secrets.scrub(message))
        return True

    def _on_secret(self, value: str) -> None:
        """`child` has learnt it already. It may have been printed before that."""
        self._last_info = {}, {}
        if self.format_1_secrets:
            self.format_1_secrets.add(value)
        forms = [form for secret in secrets_of_credential(value) for form in forms_of(secret)]
        with self._log_lock:
            if any(form in self.log for form in forms):
                self.log = self.child.secrets.scrub_to_show(self.log)

    def _hidden_enter(self, real: Enter) -> Enter:
        if real["kind"] == "crew":
            self.child.secrets.learn(real["request"].get("inputs"))
            self._last_info = {}, {}
        old_identity = self.format_1_secrets and self.format_1_secrets.identity(real)
        real["info"].pop("format_1", None)
        scrub, hidden = self.child.secrets.scrub, real.copy()
        # Names and targets go into keys and into crewtui.toml, which must mean the same in another journal.
        hidden["name"], hidden["request"] = with_bare_marks(scrub(real["name"])), scrub(real["request"])
        if real["info"] != self._last_info[0]:
            self._last_info = real["info"], scrub(real["info"])
        hidden["info"] = self._last_info[1].copy()
        if "target" in hidden["info"]:
            hidden["info"]["target"] = with_bare_marks(hidden["info"]["target"])
        if old_identity:
            hidden["info"]["format_1"] = old_identity
        return hidden

    def _read_log(self) -> None:
        lines = Trickle(self.child.secrets, "line")
        for text in self.child.log():
            self.add_to_log(lines.feed(text))
        self.add_to_log(lines.feed("", is_last=True))
