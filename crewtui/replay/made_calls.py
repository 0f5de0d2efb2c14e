"""What later runs must know about a call that was really made, under the debugger or under a recorder."""

from __future__ import annotations

from ..runs.run import Span
from ..store.writer import RunWriter
from ..wire.protocol import Observed
from .effects import Effects, read_in_child


class MadeCalls:
    def __init__(self, writer: RunWriter, effects: Effects) -> None:
        self._writer, self._effects = writer, effects
        self._watched: set[tuple[str, str]] = set()

    def start_unjudged(self, span: Span) -> None:
        """Start a span that went ahead with no verdict. A write is marked, so that no replay makes it again."""
        if self._effects.writes(span):
            span.info["writes"] = True
        self._writer.start(span, "cached" if span.info.get("cached") else "live")
        self._writer.save(span)

    def note_reads(self, span: Span, observed: Observed) -> None:
        """Later runs stamp what it read before each call of the same name."""
        if names := read_in_child(span, observed) - self._watched:
            self._watched |= names
            self._writer.note(("watch", *pair) for pair in sorted(names))
