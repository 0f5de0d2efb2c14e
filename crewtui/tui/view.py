"""What is being looked at: which run, at which moment, and what is selected in it. Panels draw from this."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from ..analysis.findings import Finding, Findings
from ..analysis.totals import Tally
from ..debugger.session import Session
from ..debugger.stepping import Waiting
from ..runs.run import Run, Span, TaskEntry
from ..wire.protocol import Json
from .paint import Piece

State = Literal["waiting", "paused", "running", "done", "failed", "skipped", "unfinished"]
TABS = ("Context", "Prompt", "Result", "Diff", "Log")

MARKS: dict[State, Piece] = {
    "waiting": ("○", "faint"),
    "paused": ("▶", "warn bold"),
    "running": ("▶", "primary"),
    "done": ("✓", "good"),
    "failed": ("✗", "bad"),
    "skipped": ("-", "muted"),
    "unfinished": ("■", "muted"),
}


@dataclass(frozen=True)
class AgentEntry:
    role: str


Selection = TaskEntry | Span | AgentEntry


class View:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.run: Run | None = None
        self.moment = -1
        self.at: Waiting | None = None  # where the run is paused, or the point of its history in view
        self.selection: Selection | None = None
        self.tab = TABS[0]
        self.raw = False  # results as typed, not rendered
        self.highlight: re.Pattern[str] | None = None
        self.agents: dict[str, Json] = {}
        self.tally: Tally | None = None
        self.findings: Findings | None = None
        self.jumps = 0  # counts the times that the selection moved by itself, so that cursors can follow
        self._following = True
        self._anchor: object = None
        self._crews_read = 0

    @property
    def in_past(self) -> bool:
        return self.session.moment is not None

    @property
    def task(self) -> TaskEntry | None:
        selection = self.selection
        return (
            selection.task if isinstance(selection, Span) else selection if isinstance(selection, TaskEntry) else None
        )

    @property
    def span(self) -> Span | None:
        """The selection's span, if it has begun by now."""
        selection = self.selection
        span = selection.span if isinstance(selection, TaskEntry) else selection
        return span if isinstance(span, Span) and span.entered <= self.moment else None

    @property
    def found(self) -> list[Finding]:
        found = self.findings.found if self.findings else []
        return [finding for finding in found if finding.moment <= self.moment] if self.in_past else found

    def update(self) -> None:
        session = self.session
        if (run := session.run) is None:
            return
        if run is not self.run:
            self.run, self.tally, self.findings = run, Tally(run), Findings(run)
            self.selection, self.highlight, self.agents, self._crews_read = None, None, {}, 0
        looking = session.moment
        self.moment = run.now if looking is None else looking
        past = None if looking is None else run.at(looking)
        self.at = Waiting(*past) if past else session.stop
        for crew in run.crews[self._crews_read :]:
            self._crews_read += 1
            self.agents |= {agent["role"]: agent for agent in crew.request["agents"]}
        assert self.tally
        self.tally.seek(self.moment)
        self._follow(run)

    def select(self, selection: Selection, tab: str | None = None, jump: bool = False) -> None:
        """The user's choice holds until the run next pauses or ends."""
        self._following = False
        self._show(selection, tab or self.tab, jump)

    def state(self, span: Span | None) -> State:
        if span is None or span.entered > self.moment:
            return "waiting"
        if span.done_by(self.moment):
            return "failed" if span.failed else "skipped" if span.source == "skipped" else "done"
        if self.at and self.at.span is span:
            return "paused"
        if span.started is None:
            return "waiting"
        return "running" if self.in_past or span.run.status == "running" else "unfinished"

    def _follow(self, run: Run) -> None:
        at = self.at
        anchor = (run, run.status, at and (at.span, at.after))
        moved, self._anchor = anchor != self._anchor, anchor
        self._following = self._following or moved
        if at and moved:
            self._show(at.span, "Result" if at.after else "Context" if at.span.kind == "task" else "Prompt")
        elif run.status != "running" and moved:
            self._show_ending(run)
        elif at is None and run.status == "running" and self._following:
            # Stay with one reply until it ends, so that parallel ones don't flicker.
            calls = self.session.in_flight
            if calls and self.selection not in calls:
                self._show(max(calls, key=lambda span: span.id), "Result")
        if self.selection is None and run.tasks:
            self._show(run.tasks[0], "Context")

    def _show_ending(self, run: Run) -> None:
        begun = [task.span for task in run.tasks if task.span and task.span.source != "skipped"]
        failed = [span for span in begun if span.failed]
        if run.status == "failed" and not failed and run.spans:
            self._show(run.spans[0], "Result" if run.spans[0].failed else "Log")
        elif last := (failed or begun or [span for span in run.spans if not span.traits.frame])[-1:]:
            self._show(last[0], "Result")

    def _show(self, selection: Selection, tab: str, jump: bool = True) -> None:
        is_task = isinstance(selection, Span) and selection.kind == "task"
        self.selection = selection.task if is_task and isinstance(selection, Span) else selection
        self.tab = tab
        self.jumps += jump
