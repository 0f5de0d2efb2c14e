"""Crews that `kickoff_async` starts are announced in the order of the calls, however their threads race.

Tasks of the same name are told apart by that order, so a skip or an edit would otherwise land on another crew's task.
"""

from __future__ import annotations

import contextvars
import threading
from typing import Any

from ...capture import spans
from ...capture.patching import Original
from ...wire.protocol import Enter, Exit

_PATIENCE = 2  # seconds; a kickoff hook may be slow, or be waiting for the very crew that waits for it

Turn = tuple[threading.Event, threading.Event]  # set when the crew before, and then this one, is announced

_turn: contextvars.ContextVar[Turn | None] = contextvars.ContextVar("crewtui_turn", default=None)
_latest = threading.Event()
_latest.set()


class CrewSpan(spans.OpenSpan):
    def _ask(self, message: Enter | Exit) -> None:
        turn = _turn.get()
        if turn is None or turn[1].is_set():
            return super()._ask(message)
        turn[0].wait(_PATIENCE)
        verdict = spans.link.post(message)
        turn[1].set()  # before the verdict, which a pause may hold back
        return self._obey(verdict.result())


async def kickoff_async(original: Original, crew: Any, *args: Any, **kwargs: Any) -> Any:
    global _latest
    own = threading.Event()
    token, _latest = _turn.set((_latest, own)), own
    try:
        return await original(crew, *args, **kwargs)
    finally:
        own.set()
        _turn.reset(token)
