"""Spans for the calls in a model's reply. Making one only announces it, so that several can await their verdicts."""

from __future__ import annotations

from ..capture import spans
from ..capture.tool_watch import ToolSpan
from ..wire.protocol import Enter, Exit


class CallSpan(spans.OpenSpan):
    def wait(self) -> None:
        """Take the first verdict. Call it before `run`."""
        if not self._awaited.done():
            self.link.flush()  # the run may have stopped here, and must know which calls have ended
        self._obey(self._awaited.result())

    def _ask(self, message: Enter | Exit) -> None:
        if message["type"] == "enter":
            self._awaited = self.link.post(message)
        else:
            super()._ask(message)


class WatchedCallSpan(ToolSpan, CallSpan):
    pass
