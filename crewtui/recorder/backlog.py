"""The links of a recorded run. Before its first kickoff, it only remembers, since it may never run a crew."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable
from time import perf_counter  # the real one
from typing import Any

from ..capture.link import Asking, Link
from ..wire.kinds import KINDS
from ..wire.protocol import ErrorInfo, FromChild, VerdictMessage

Timed = tuple[float, FromChild]  # with the time by `perf_counter`

_LONG_FULL = 500  # messages left out
_ids = itertools.count(1)  # shared, since one run may take over another's spans


class RunLink(Link):
    """Where a run's messages go. This base class lets every span go ahead at once."""

    unattended = True

    def __init__(self) -> None:
        self.ids = _ids

    def ask(self, message: Asking) -> VerdictMessage:
        self.tell(message)
        return {"type": "verdict", "id": message["id"], "action": "go" if message["type"] == "enter" else "accept"}

    def post(self, message: Asking) -> Any:
        self.tell(message)
        return super().post(message)

    def tell(self, message: FromChild) -> None:
        if message["type"] in ("enter", "exit", "keep", "note"):
            note_callers(message)
            self.take([(perf_counter(), message)])

    def take(self, messages: list[Timed]) -> None:
        """These have happened already, so they need no verdict."""

    def resume(self) -> None:
        """A kickoff begins after the run had ended, as in a background task."""

    def end(self, status: str, error: ErrorInfo | None, result: str, log: str) -> None:
        """Nothing is under way in the run any more. More may still come, and then it ends again."""


class Backlog(RunLink):
    """Past its bounds it leaves new spans out. A replay then reads those live, and asks before it writes."""

    def __init__(self, most_messages: int = 2000, most_characters: int = 16_000_000) -> None:
        super().__init__()
        self.messages: list[Timed] = []
        self.left_out = 0
        self.when_long_full: Callable[[], None] = lambda: None  # called now and then, once it has been full for long
        self._most_messages, self._room = most_messages, most_characters
        self._open: set[int] = set()
        self._heir: RunLink | None = None
        self._lock = threading.RLock()

    def take(self, messages: list[Timed]) -> None:
        with self._lock:
            if self._heir:
                return self._heir.take(messages)
            for timed in messages:
                message = timed[1]
                if message["type"] == "exit":
                    is_kept = message["id"] in self._open
                    self._open.discard(message["id"])
                else:
                    is_kept = self._room > 0 and len(self.messages) < self._most_messages
                    self.left_out += not is_kept
                    if not (is_kept or self.left_out % _LONG_FULL):
                        self.when_long_full()
                if is_kept:
                    self._open.update([message["id"]] if message["type"] == "enter" else ())
                    self._room -= _characters(message)
                    self.messages.append(timed)
            return None

    def hand_over(self, heir: RunLink, first: list[Timed]) -> None:
        """Another thread may have this link in hand, so from now on it passes messages on."""
        with self._lock:
            self._heir, messages, self.messages = heir, self.messages, []
            heir.take([*first, *messages])


def note_callers(message: FromChild) -> None:
    """A replay calls only one of the request's functions, so a comparison must know which steps that one made."""
    if message["type"] == "enter" and message["parent"] is None and KINDS[message["kind"]].quiet:
        from ..capture.entry.calls import names_on_stack

        message["info"]["facts"] = {"callers": names_on_stack()} | message["info"].get("facts", {})


def _characters(value: Any, depth: int = 5) -> int:
    if isinstance(value, (dict, list)) and depth:
        return sum(_characters(part, depth - 1) for part in (value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 8
