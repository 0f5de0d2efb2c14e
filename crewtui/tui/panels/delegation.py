"""The Delegation panel."""

from __future__ import annotations

from dataclasses import dataclass

from rich.style import Style
from textual.strip import Strip

from ...analysis import words
from ...analysis.delegations import Delegations, delegations_at
from ...analysis.origins import stated_reason
from ...runs.edits import request_before_edit
from ...runs.run import Span
from ...runs.span_text import result_text
from ..paint import Piece
from .animated import Animated
from .canvas import Canvas
from .graph import Frame, Node, Trip, draw

OUT_SECONDS, BACK_SECONDS = 0.9, 0.7
_RECENT = 30


@dataclass
class _Journey:
    coworker: str
    left: float
    returned: float | None = None  # when the answer set out


class DelegationPanel(Animated, can_focus=True):
    BORDER_TITLE = "Delegation"
    HELP = "● a brief goes out   ? a question   ◆ the answer comes back\n✗ it failed   ×2 times chosen"

    def __init__(self) -> None:
        super().__init__(id="delegation")
        self.facts: Delegations | None = None
        self._read_at: object = None
        self._journeys: dict[Span, _Journey] = {}
        self._known: dict[Span, tuple[str, bool]] = {}
        self._canvas: Canvas | None = None
        self._drawn: object = None

    def sync(self) -> None:
        view = self.view
        if view.run is None:
            self.facts = self._read_at = None
            return
        span = view.span
        selected = span.enclosing("delegation") if span else None
        reading = (view.run, view.moment, selected, view.run.plan.edits)
        if reading != self._read_at:
            self._read_at, self.facts = reading, delegations_at(view.run, view.moment, selected)
            self._set_out()
        self.tick()

    def advance(self, now: float) -> bool:
        if self.facts is None:
            return False
        frame, moving = self._frame(self.facts, now)
        if (frame, self.size) != self._drawn:
            self._drawn, self._canvas = (frame, self.size), draw(frame, *self.size)
            self.repaint()
        return moving

    def draw_line(self, y: int, base: Style) -> Strip:
        return self.palette.line(self._canvas.row(y) if self._canvas else [], [], self.size.width, base)

    def _set_out(self) -> None:
        """Start a journey for each delegation that has begun, ended or been redirected since the last look."""
        view, now = self.view, self.host.clock()
        assert view.run
        recent = [span for span in view.run.delegations if span.entered <= view.moment][-_RECENT:]
        known = {span: (span.name, span.done_by(view.moment)) for span in recent}
        self._journeys = {span: journey for span, journey in self._journeys.items() if span in known}
        for span, (name, done) in known.items():
            in_view = view.at and view.at.span is span
            is_news = in_view or (view.state.run_status == "running" and span.source == "live" and not view.in_past)
            was = self._known.get(span)
            if was == (name, done) or not self.host.animated or not (is_news or span in self._journeys):
                continue
            if was is None or was[0] != name or not done:
                self._journeys[span] = _Journey(name, now - OUT_SECONDS * (done and view.in_past))
            if done:
                journey = self._journeys.setdefault(span, _Journey(name, now - OUT_SECONDS))
                journey.returned = max(now, journey.left + OUT_SECONDS)
        self._known = known

    def _frame(self, facts: Delegations, now: float) -> tuple[Frame, bool]:
        view = self.view
        self._journeys = {
            span: journey
            for span, journey in self._journeys.items()
            if now < (journey.left + OUT_SECONDS if journey.returned is None else journey.returned + BACK_SECONDS)
        }
        shown = dict.fromkeys([*filter(None, [facts.latest]), *facts.under_way, *self._journeys])
        trips = {span: self._trip(span, now) for span in shown}
        calling = set() if view.in_past else {span.agent for span in view.state.in_flight}
        spinner = self.spinner(now)
        offered = facts.latest.info.get("offered", []) if facts.latest in facts.under_way and facts.latest else []
        on_offer = offered or facts.coworkers
        nodes = []
        for name in facts.coworkers:
            under_way = [span for span in facts.under_way if span.name == name]
            status: Piece = (f"{facts.answered[name]} done" if facts.answered[name] else "", "muted")
            if name in calling:
                status = f"{spinner} working", "primary"
            elif under_way:
                begun = any(child.entered <= view.moment for span in under_way for child in span.children[:1])
                status = ("▶ at work", "primary") if begun else ("▶ chosen", "warn")
            nodes.append(Node(name, status, facts.counts[name], bool(under_way), name in on_offer))
        hub = Node(facts.hub, (spinner if facts.hub in calling else "", ""), lit=facts.hub in calling)
        captions = (
            self._captions(facts.latest, trips[facts.latest])
            if facts.latest
            else [("No one has been chosen yet.", "faint")]
        )
        # A finished trip is no longer drawn, unless it is selected or the run is paused at it.
        resting = [*facts.under_way, *self._journeys, view.at and view.at.span, view.span]
        drawn = [trip for span, trip in trips.items() if span in resting]
        spinning = self.host.animated and bool(calling & {facts.hub, *facts.coworkers})
        return Frame(hub, nodes, drawn, captions), bool(self._journeys) or spinning

    def _trip(self, span: Span, now: float) -> Trip:
        journey, done = self._journeys.get(span), span.done_by(self.view.moment)
        if journey and (journey.returned is None or now < journey.returned):
            done, progress = False, min((now - journey.left) / OUT_SECONDS, 1)
        elif journey and journey.returned is not None:
            progress = 1 - (now - journey.returned) / BACK_SECONDS
        else:
            progress = float(not done)
        if done:
            return Trip(span.name, progress, "failure" if span.failed else "answer")
        return Trip(span.name, progress, "question" if span.request["question"] else "brief")

    def _captions(self, span: Span, trip: Trip) -> list[Piece]:
        offered = span.info.get("offered", [span.name])
        if span.name not in offered:
            return [(f'✗ asked for "{words.preview(span.name, 60)}"', "bad"), (f"on offer: {', '.join(offered)}", "")]
        outward = trip.kind in ("brief", "question")
        text = f'"{words.preview(span.request["task"] if outward else result_text(span), 300)}"'
        typed = text[: round(len(text) * (trip.progress if outward else 1 - trip.progress))]
        mark, look = {"brief": ("●", ""), "question": ("?", ""), "answer": ("◆", "good"), "failure": ("✗", "bad")}[
            trip.kind
        ]
        captions = [(f"{mark} {typed}", look)]
        asked = request_before_edit(span)
        if asked["coworker"] != span.name:
            captions.append((words.preview(f"✎ redirected from {asked['coworker']}"), "edit"))
        elif reason := stated_reason(span):
            captions.append((f"reason: {words.preview(reason, 300)}", "muted italic"))
        return captions
