"""Opens the spans of crews that `kickoff_async` starts in the order of the calls, whichever thread gets there first.

Tasks of the same name are numbered in that order. Without it, a skip or an edit could land on another crew's task.
"""

from __future__ import annotations

import contextvars
import threading
from typing import Any

from ...capture import spans
from ...capture.patching import Original
from ...wire.protocol import Enter, Exit

_PATIENCE = 2  # seconds to wait for the crew before. Its kickoff hook may be slow, or may be waiting for this crew

Turn = tuple[threading.Event, threading.Event]  # set once the previous crew's span has opened, and this crew's

_turn: contextvars.ContextVar[Turn | None] = contextvars.ContextVar("crewtui_turn", default=None)
_latest = threading.Event()
_latest.set()


class CrewSpan(spans.OpenSpan):
    def _ask(self, message: Enter | Exit) -> None:
        turn = _turn.get()
        if turn is None or turn[1].is_set():
            return super()._ask(message)
        turn[0].wait(_PATIENCE)
        verdict = self.link.post(message)
        turn[1].set()  # don't make the next crew wait for the verdict, since a pause can delay that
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
