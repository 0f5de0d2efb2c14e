"""The Flow panel: its methods as a graph, in which a signal travels to each as it fires."""

from __future__ import annotations

import textwrap
from dataclasses import replace

from rich.style import Style
from textual import events
from textual.content import Content
from textual.strip import Strip

from ...analysis import words
from ...analysis.flow_graph import Edge, FlowProgress
from ...analysis.flow_reasons import explain
from ...runs.flows import Kickoff
from ...runs.run import Span
from ..paint import Piece
from ..view import MethodEntry
from ..widgets import FAR, at_once
from .animated import Animated
from .canvas import Canvas
from .flow_boxes import in_boxes
from .flow_drawing import FlowFrame, draw_flow
from .flow_layout import Layout, Shape
from .flow_looks import method_looks
from .flow_rows import in_rows

TRAVEL_SECONDS, STAGGER_SECONDS = 0.6, 0.3
_MOST_TRAVELLING = 4
_TALLEST_BOXES = 40


class FlowPanel(Animated, can_focus=True):
    HELP = "✓ ran   ▶ running   ○ may still fire   ◌ did not fire   ✗ failed   ×2 times run\n"
    HELP += "◆ router   ┄ a branch that was not taken   ● breakpoint   ✎ edited\n"
    HELP += "Select a method to see why it did or didn't fire. Enter goes to its earlier calls."
    BINDINGS = at_once(
        {"up,k,left,h": "move(-1)", "down,j,right,l": "move(1)", "pageup": "move(-10)", "pagedown": "move(10)"}
        | {"home,g": f"move(-{FAR})", "end,G": f"move({FAR})", "enter": "earlier"}
    )

    def __init__(self) -> None:
        super().__init__(id="flow")
        self.progress: FlowProgress | None = None
        self._read_at: object = None
        self._shape: Shape | None = None
        self._in_rows = Layout()
        self._layouts: dict[tuple[int, int], Layout] = {}
        self._frame = FlowFrame({}, {})
        self._focus: tuple[str, Span | None] = "", None  # the method that the caption is about
        self._sentence = ""
        self._departures: dict[Span, float] = {}  # when the signal to each call sets out
        self._lines: list[list[Piece]] = []
        self._drawn: object = None
        self._top = 0
        self._margin = 0

    def rows_wanted(self, width: int) -> int:
        return self._layout(width - 2, _TALLEST_BOXES).height + 2

    def sync(self) -> None:
        view = self.view
        kickoff = view.kickoff
        if kickoff is None or view.run is None:
            self.progress = self._read_at = None
            return
        if (reading := (kickoff, view.moment, view.run.plan.edits, view.state.run_status)) != self._read_at:
            self._read_at = reading
            self._read(kickoff)
        progress = self.progress
        assert progress
        entry = view.selection if isinstance(view.selection, MethodEntry) else None
        call = view.method_around(view.span)
        call = call or next(reversed(progress.active or progress.calls), None)
        name, call = (entry.name, None) if entry else (call.name if call else "", call)
        self._focus, self._sentence = (name, call), explain(progress, name, call).sentence
        if call and call.done_by(view.moment) and (route := kickoff.route(call)):
            self._sentence += f' Its route is "{words.preview(route, 60)}".'
        selected = entry.name if entry else call if view.method_around(view.span) or self.has_focus else None
        lit = [call] if call and selected else progress.active
        self._frame = FlowFrame(
            method_looks(view, progress, selected),
            {edge: progress.prospect(edge) for edge in progress.edges},
            {edge: 1 for each in lit for edge in progress.edges_into(each) if edge in progress.edges},
        )
        self.tick()

    def advance(self, now: float) -> bool:
        if not (progress := self.progress) or not self.size.height:
            return False
        self._departures = {call: left for call, left in self._departures.items() if now < left + TRAVEL_SECONDS}
        travelling: dict[Edge, float] = {
            edge: max(now - left, 0) / TRAVEL_SECONDS
            for call, left in self._departures.items()
            for edge in progress.edges_into(call)
            if edge in progress.edges
        }
        at_work = {call.name for call in progress.active if self.view.state.in_flight and not self.view.in_past}
        spinning = {name: replace(self._frame.methods[name], mark=(self.spinner(now), "primary")) for name in at_work}
        frame = FlowFrame(self._frame.methods | spinning, self._frame.prospects, self._frame.current | travelling)
        if (drawn := (frame, self.size, self._focus, self._sentence)) != self._drawn:
            self._drawn, self._lines = drawn, self._draw(frame, *self.size)
            self.repaint()
        return bool(self._departures) or (bool(at_work) and self.host.animated)

    def draw_line(self, y: int, base: Style) -> Strip:
        return self.palette.line(self._lines[y] if y < len(self._lines) else [], [], self.size.width, base)

    def on_focus(self) -> None:
        self.sync()

    def action_move(self, steps: int) -> None:
        if self.progress:
            places = self._current_layout().places
            order = sorted(places, key=lambda name: (places[name].x if places[name].lines else 0, places[name].y))
            self._select(order[max(min(order.index(self._focus[0]) + steps, len(order) - 1), 0)])

    def action_earlier(self) -> None:
        name, call = self._focus
        if self.progress and call:
            calls = [each for each in self.progress.calls if each.name == name]
            self._select(name, calls[calls.index(call) - 1])

    def on_click(self, event: events.Click) -> None:
        if not (self.progress and (offset := event.get_content_offset(self)) and self.size.height > 2):
            return
        x, y = offset.x - self._margin, offset.y + self._top
        for name, place in self._current_layout().places.items():
            in_box = place.x <= x < place.x + place.width and place.y <= y <= place.y + len(place.lines) + 1
            if (in_box if place.lines else y == place.y) and offset.y < self.size.height - 1:
                self._select(name)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def _select(self, name: str, call: Span | None = None) -> None:
        assert self.progress
        tab = self.view.tab if self.view.tab in ("Result", "Diff") and name in self.progress.latest else "Context"
        self.view.select(call or self.progress.latest.get(name) or MethodEntry(self.progress.kickoff, name), tab, True)
        self.host.sync()

    def _read(self, kickoff: Kickoff) -> None:
        view, earlier = self.view, self.progress if self.progress and self.progress.kickoff is kickoff else None
        self.progress = progress = FlowProgress(kickoff, view.moment)
        if earlier is None or earlier.edges != progress.edges:
            starts = [name for name, method in kickoff.methods.items() if method["starts"]]
            self._shape, self._layouts = Shape(list(kickoff.methods), starts, progress.edges), {}
            self._in_rows = in_rows(self._shape)
            self.border_title = Content(f"Flow · {kickoff.name}")
        now, known = self.host.clock(), len(earlier.calls) if earlier else len(progress.calls)
        self._departures = {call: left for call, left in self._departures.items() if call in progress.calls[-9:]}
        for call in progress.calls[known:][-_MOST_TRAVELLING:] if self.host.animated else ():
            last = max(self._departures.values(), default=now - STAGGER_SECONDS)
            self._departures[call] = min(max(now, last + STAGGER_SECONDS), now + _MOST_TRAVELLING * STAGGER_SECONDS)

    def _layout(self, width: int, height: int) -> Layout:
        assert self._shape
        if (width, height) not in self._layouts:
            self._layouts[width, height] = in_boxes(self._shape, width, height) or self._in_rows
        return self._layouts[width, height]

    def _current_layout(self) -> Layout:
        return self._layout(self.size.width - 2, self.size.height - 1)

    def _draw(self, frame: FlowFrame, width: int, height: int) -> list[list[Piece]]:
        if height < 3:
            self.border_subtitle = None
            return [self._trail(frame, width)]
        layout = self._current_layout()
        most = max(height - layout.height, 2 if height > 9 else 1)
        caption = textwrap.wrap(self._sentence, max(width - 2, 8), max_lines=most, placeholder="…")
        rows, focus = height - len(caption), layout.places[self._focus[0]]
        margin = min(3, (rows - 1) // 2)
        self._top = max(min(max(self._top, focus.y + margin + 1 - rows), focus.y - margin, layout.height - rows), 0)
        self._margin = max((width - layout.width) // 2, 1) if focus.lines else 1
        hidden = {"↑": self._top, "↓": layout.height - rows - self._top}
        subtitle = " ".join(f"{arrow}{count}" for arrow, count in hidden.items() if count > 0)
        if subtitle != (self.border_subtitle or ""):
            self.border_subtitle = Content(subtitle) if subtitle else None
        canvas: Canvas = draw_flow(frame, layout, width - self._margin - 1)
        graph = [[(" " * self._margin, ""), *canvas.row(y)] for y in range(self._top, self._top + rows)]
        return [*graph, *([(f" {line}", "muted italic")] for line in caption)]

    def _trail(self, frame: FlowFrame, width: int) -> list[Piece]:
        """While the room is needed for reading: the last few methods, up to the one in question."""
        assert self.progress
        name, call = self._focus
        earlier = [each.name for each in self.progress.calls if call and each.id < call.id][-9:]
        method = frame.methods[name]
        pieces = [method.mark, (f" {name}", "bold")]
        while earlier and sum(len(text) for text, _ in pieces) + len(earlier[-1]) + 3 <= width - 6:
            pieces = [(earlier.pop(), "muted"), (" → ", "faint"), *pieces]
        return [(" … → " if earlier else " ", "faint"), *pieces]
