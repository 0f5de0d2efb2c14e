"""What a live run has done since it was last looked at, and what it is waiting for."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ..debugger.state import State
from ..runs.run import Run, Span
from . import words
from .figures import brief_figures, mark
from .styled import Line, coloured_mark
from .totals import usage_of


class Progress:
    def __init__(self) -> None:
        self._run: Run | None = None
        self._read = 0  # moments
        self._notes: dict[Span, int] = {}  # how many of each span's have been told
        self._since: dict[Span | None, float] = {}  # when each call was first seen in flight; None is the loading

    def news(self, state: State) -> Iterator[Line]:
        """A line for each new note, and for each task that has ended."""
        if (run := state.run) is None:
            return
        first = self._read if run is self._run else 0
        self._run, self._read = run, state.now + 1
        ended = [at[0] for moment in range(first, self._read) if (at := run.at(moment)) and at[1]]
        for span in [*state.in_flight, *ended]:
            for note in span.info.get("notes", [])[self._notes.get(span, 0) :]:
                self._notes[span] = self._notes.get(span, 0) + 1
                yield [(f"  {span.label}: {note}", "yellow")]
        yield from (task_line(span) for span in ended if span.kind == "task")

    def longest_wait(self, state: State) -> tuple[Span | None, float]:
        """The call that has been under way for longest, and its seconds. With None, the program is loading."""
        now = time.monotonic()
        waits: list[Span | None] = [*state.in_flight] or ([] if state.has_loaded and not state.loading else [None])
        self._since = {each: self._since.get(each, now) for each in waits}
        oldest = min(self._since, key=self._since.__getitem__, default=None)
        return oldest, now - self._since.get(oldest, now)


def task_line(span: Span) -> Line:
    figures = brief_figures(span, usage_of(span).tokens if span.source == "live" else 0)
    return [coloured_mark(mark(span)), f" {span.task.label if span.task else span.name}  ", (figures, "dim")]


def waiting_for(state: State, call: Span | None, seconds: float) -> str:
    if call is None:
        return f"waiting for the program to load ({seconds:.0f} s)"
    where = f" in {words.preview(call.task.label, 60)}" if call.task else ""
    others = f", and {words.count(len(state.in_flight) - 1, 'other call')}" if state.in_flight[1:] else ""
    return f"waiting for {words.preview(call.label, 80)}{where} ({seconds:.0f} s){others}"
