"""What is being looked at: which run, at which moment, and what is selected in it. Panels draw from this."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ..analysis.findings import Finding, Findings
from ..analysis.listing import SpanListing
from ..analysis.origins import standalone_agents
from ..analysis.totals import Tally
from ..debugger.session import Session
from ..debugger.state import Stop
from ..runs.edits import unused_edits
from ..runs.flows import Flows, Kickoff
from ..runs.plan import Edit
from ..runs.result import result_span
from ..runs.run import Run, Span, TaskEntry
from ..wire.protocol import Json
from .paint import Piece

Progress = Literal["waiting", "paused", "running", "done", "failed", "skipped", "unfinished"]
TABS = ("Context", "Prompt", "Result", "Diff", "Log")

MARKS: dict[Progress, Piece] = {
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


@dataclass(frozen=True)
class MethodEntry:
    """A method of a Flow that has not been called."""

    kickoff: Kickoff
    name: str


Selectable = TaskEntry | Span | AgentEntry | MethodEntry


class View:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.state = session.state  # as of the last `update`, so that all of a frame shows one state
        self.run: Run | None = None
        self.moment = -1
        self.at: Stop | None = None  # where the run is paused, or the point of its history in view
        self.selection: Selectable | None = None
        self.task_at_cursor: Callable[[], TaskEntry | None] = lambda: None  # while the Tasks panel has the focus
        self.tab = TABS[0]
        self.status = ""  # of a watched program, shown while there is no run
        self.raw = False  # results as typed, not rendered
        self.highlight: re.Pattern[str] | None = None
        self.agents: dict[str, Json] = {}
        self.tally: Tally | None = None
        self.findings: Findings | None = None
        self.listing: SpanListing | None = None
        self.flows: Flows | None = None
        self.unused_edits: list[Edit] = []
        self.shows_all = False  # routine requests and file changes too
        self.has_compared = False  # the user has opened a diff of two runs
        self.jumps = 0  # counts the times that the selection moved by itself, so that cursors can follow
        self._following = True
        self._anchor: object = None
        self._edits_judged: object = None
        self._crews_read = self._spans_read = 0

    @property
    def in_past(self) -> bool:
        return self.state.past is not None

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
    def prompt_span(self) -> Span | None:
        """The span whose request the Prompt tab shows. For a task or a method, that is its latest model call."""
        span = self.span
        if span is None or not (span.kind == "task" or span.is_method):
            return span
        calls = (each for each in reversed(span.children) if each.kind == "model" and each.entered <= self.moment)
        return next(calls, None if span.kind == "task" else span)

    @property
    def kickoff(self) -> Kickoff | None:
        """The Flow that the selection is in, or else the latest to have begun."""
        if isinstance(self.selection, MethodEntry) or self.flows is None:
            return self.selection.kickoff if isinstance(self.selection, MethodEntry) else None
        begun = (each for each in reversed(self.flows.kickoffs) if each.calls[0].entered <= self.moment)
        return self.flows.kickoff_of(self.method_around(self.span)) or next(begun, None)

    def method_around(self, span: Span | None) -> Span | None:
        return self.flows.method_around(span) if self.flows else None

    @property
    def chosen_router(self) -> Span | None:
        calls = filter(None, map(self.method_around, (self.span, self.at and self.at.span)))
        flows = self.flows
        return next(
            (each for each in calls if flows and (of := flows.kickoff_of(each)) and of.is_router(each.name)), None
        )

    @property
    def chosen(self) -> Selectable | None:
        """What a key acts on."""
        return self.task_at_cursor() or self.selection

    @property
    def chosen_span(self) -> Span | None:
        chosen = self.chosen
        return chosen.span if isinstance(chosen, TaskEntry) else chosen if isinstance(chosen, Span) else None

    @property
    def chosen_delegation(self) -> Span | None:
        spans = [span for span in (self.span, self.at and self.at.span) if span]
        return next(filter(None, (span.enclosing("delegation") for span in spans)), None)

    @property
    def chosen_call(self) -> Span | None:
        span = self.prompt_span
        return span if span and span.kind == "model" else None

    @property
    def found(self) -> list[Finding]:
        found = self.findings.found if self.findings else []
        return [finding for finding in found if finding.moment <= self.moment] if self.in_past else found

    def update(self) -> None:
        self.state = state = self.session.state
        if (run := state.run) is None:
            return
        if run is not self.run:
            self.run, self.tally, self.findings, self.listing = run, Tally(run), Findings(run), SpanListing(run)
            self.selection, self.highlight, self.agents, self._crews_read = None, None, {}, 0
            self.flows, self._spans_read = Flows(run), 0
        self.moment = state.now if state.past is None else state.past
        past = None if state.past is None else run.at(state.past)
        self.at = Stop(*past, self.moment) if past else state.stop
        unread = run.spans[self._spans_read :]
        self._spans_read += len(unread)
        self.agents |= {role: agent for role, agent in standalone_agents(unread).items() if role not in self.agents}
        for crew in run.crews[self._crews_read :]:
            self._crews_read += 1
            self.agents |= {agent["role"]: agent for agent in crew.request["agents"]}
        assert self.tally and self.listing
        self.listing.read(state.now)
        self.tally.seek(self.moment)
        if self._edits_judged != (judged := (run, state.run_status)):
            self._edits_judged, self.unused_edits = judged, unused_edits(run)
        self._follow(run)

    def select(self, selection: Selectable, tab: str | None = None, jump: bool = False) -> None:
        """The user's choice holds until the run next pauses or ends."""
        self._following = False
        self._show(selection, tab or self.tab, jump)

    def progress(self, span: Span | None) -> Progress:
        if span is None or span.entered > self.moment:
            return "waiting"
        if span.done_by(self.moment):
            return "failed" if span.failed else "skipped" if span.source == "skipped" else "done"
        if self.at and self.at.span is span:
            return "paused"
        if span.started is None:
            return "waiting"
        return "running" if self.in_past or self.state.run_status == "running" else "unfinished"

    def _follow(self, run: Run) -> None:
        at = self.at
        anchor = (run, self.state.run_status, at and (at.span, at.after))
        moved, self._anchor = anchor != self._anchor, anchor
        self._following = self._following or moved
        if at and moved:
            has_context = at.span.kind == "task" or at.span.is_method
            self._show(at.span, "Result" if at.after else "Context" if has_context else "Prompt")
        elif self.state.run_status != "running" and moved:
            self._show_ending(run)
        elif at is None and self.state.run_status == "running" and self._following:
            # Stay with one reply until it ends, so that parallel ones don't flicker.
            calls = [span for span in self.state.in_flight if not span.traits.quiet]
            if calls and self.selection not in calls:
                self._show(max(calls, key=lambda span: span.id), "Result")
        if self.selection is None and run.tasks:
            self._show(run.tasks[0], "Context")

    def _show_ending(self, run: Run) -> None:
        begun = [task.span for task in run.tasks if task.span and task.span.source != "skipped"]
        failed = [span for span in begun if span.failed]
        if self.state.run_status == "failed" and not failed and run.spans:
            first = next((span for span in run.spans if not span.traits.quiet), run.spans[-1])
            self._show(first, "Result" if first.failed else "Log")
        elif (giver := result_span(run)) and giver.kind == "flow":
            self._show(giver, "Result")
        elif last := (failed or begun or [span for span in run.spans if span.is_step])[-1:]:
            self._show(last[0], "Result")

    def _show(self, selection: Selectable, tab: str, jump: bool = True) -> None:
        is_task = isinstance(selection, Span) and selection.kind == "task"
        self.selection = selection.task if is_task and isinstance(selection, Span) else selection
        self.tab = tab
        self.jumps += jump
