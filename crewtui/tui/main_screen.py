"""The main screen: the panels, placed by `layout.arrange`."""

from __future__ import annotations

from functools import partial
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.geometry import Region
from textual.screen import Screen
from textual.widget import Widget

from .bars import KeysLine, Notice, StatusLine
from .key_bindings import ACTIONS
from .layout import Graph, RowCounts, arrange
from .paint import Piece
from .panels.agents import AgentsPanel
from .panels.delegation import DelegationPanel
from .panels.findings import FindingsPanel
from .panels.flow import FlowPanel
from .panels.graph import height_wanted
from .panels.inspector import Inspector
from .panels.tasks import TasksPanel
from .panels.timeline import TimelinePanel
from .view import AgentEntry, MethodEntry
from .widgets import Painted, RowList, at_once


class MainScreen(Screen[None]):
    AUTO_FOCUS = "#tasks"
    BLANK = True  # the panels cover it, so its own lines need no drawing
    BINDINGS = [
        *at_once({"tab": "app.focus_next", "shift+tab": "app.focus_previous"}),
        *(Binding(each.keys, f"app.perform('{each.name}')", priority=True, id=each.name) for each in ACTIONS.values()),
    ]

    def __init__(self, requests: RowList[Any] | None = None) -> None:
        super().__init__()
        self.requests = requests
        self.tasks, self.agents, self.timeline = TasksPanel(), AgentsPanel(), TimelinePanel()
        self.delegation, self.inspector, self.findings = DelegationPanel(), Inspector(), FindingsPanel()
        self.flow = FlowPanel()
        self.status, self.notice, self.keys = StatusLine(), Notice(), KeysLine()
        self.panels: list[Painted] = [
            self.tasks,
            self.timeline,
            self.inspector,
            self.findings,
            self.agents,
            self.delegation,
            self.flow,
        ]
        self.panels += [requests] if requests is not None else []
        self.zoomed: Widget | None = None
        self._watches_delegation = False
        self._placed: dict[Widget, Region | None] = {}

    def compose(self) -> ComposeResult:
        for panel in self.panels:
            panel.add_class("panel")
        yield from [self.status, *self.panels, self.notice, self.keys]

    def sync(self, notice: Piece) -> None:
        for widget in (*self.panels, self.status, self.keys):
            widget.sync()
        self.notice.show(*notice, self.app.size.width)
        self._place()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        # Back from an agent, the inspector shows what the cursor is on again.
        panel, at_agent = event.widget, isinstance(self.tasks.view.selection, AgentEntry)
        if isinstance(panel, RowList) and (at_agent or panel in (self.agents, self.findings)):
            panel.moved()
        self.keys.repaint()
        self._place()

    def show_flow(self) -> None:
        """Give the Flow's graph the focus, or take it back."""
        self.zoomed, self.flow.display = self.flow if self.zoomed else None, True
        self.set_focus(self.timeline if self.focused is self.flow else self.flow)

    def _graph(self) -> Graph | None:
        """A Flow gives its place to the delegation while a crew that delegates is being looked at."""
        view, delegation = self.tasks.view, self._delegation_graph()
        if self.flow.progress is None:
            return delegation
        crew = view.span.enclosing("crew") if view.span and self.focused is not self.flow else None
        if delegation and (delegation.has_focus or (crew and any(a["delegates"] for a in crew.request["agents"]))):
            return delegation
        is_running = view.state.run_status == "running" and not view.at
        at_method = isinstance(view.selection, MethodEntry) or bool(view.span and view.span.is_method)
        in_use = is_running or (at_method and view.tab == "Context")
        return Graph("flow", self.flow.rows_wanted, in_use, self.focused is self.flow)

    def _delegation_graph(self) -> Graph | None:
        view, facts = self.tasks.view, self.delegation.facts
        if not (facts and facts.coworkers):
            return None
        if view.state.run_status == "running" and not view.at:
            self._watches_delegation |= bool(facts.under_way)  # it stays open from one delegation to the next
        else:
            self._watches_delegation = bool(view.span and view.span.kind == "delegation")
        rows = partial(height_wanted, len(facts.coworkers))
        return Graph("delegation", rows, self._watches_delegation, self.focused is self.delegation)

    def _place(self) -> None:
        width, height = self.app.size
        notice_rows = len(self.notice.lines)
        area = Region(0, 1, width, max(height - 2 - notice_rows, 0))
        requests = 0 if self.requests is None else len(self.requests.items)
        counts = RowCounts(len(self.tasks.items), len(self.agents.items), len(self.findings.items), requests)
        regions = arrange(area, counts, self._graph())
        if self.zoomed and self.zoomed.id in regions:
            regions = {str(self.zoomed.id): area}
        wanted: dict[Widget, Region | None] = {panel: regions.get(str(panel.id)) for panel in self.panels}
        wanted[self.status], wanted[self.keys] = Region(0, 0, width, 1), Region(0, height - 1, width, 1)
        wanted[self.notice] = Region(0, area.bottom, width, notice_rows) if notice_rows else None
        for widget, region in wanted.items():
            if widget not in self._placed or region != self._placed[widget]:
                widget.display = region is not None
                if region:
                    widget.styles.offset, widget.styles.width, widget.styles.height = region.offset, *region.size
        self._placed = wanted
        if self.focused is None or not self.focused.display:
            self.set_focus(self.zoomed if self.zoomed and self.zoomed.display else self.tasks)
