"""The Timeline panel: the tree of spans, with a waterfall where there is room."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter

from textual.content import Content

from ...analysis import words
from ...analysis.figures import is_stand_in
from ...analysis.tool_names import main_argument
from ...runs.run import Run, Span
from ..key_bindings import ACTIONS, key_label
from ..paint import Piece
from ..view import MARKS
from ..widgets import Row, RowList, at_once

_WATERFALL_FROM = 42  # columns
_FIGURES_FROM = 70
_BAR_LOOKS = {"model": "primary", "tool": "accent", "delegation": "edit"}


class TimelinePanel(RowList[Span]):
    BORDER_TITLE = "Timeline"
    HELP = "Every call of the run. Enter, or left and right, folds a row. Zoom in for time and cost side by side."
    HELP += "\n+2 counts the routine requests and file changes that are left out."
    BINDINGS = at_once({"right,l": "fold(False)", "left,h": "fold(True)", "space": "choose"})

    def __init__(self) -> None:
        super().__init__(id="timeline")
        self.when_empty = "nothing has run yet"
        self._run: Run | None = None
        self._jumps = 0
        self._chosen: dict[Span, bool] = {}  # opened or folded by the user
        self._around: set[Span] = set()  # open because the selection is inside
        self._flags: Counter[Span] = Counter()
        self._end = 0.0
        self._pinned: set[Span] = set()  # listed even if they are routine
        self._subtitle = ""

    def sync(self) -> None:
        view = self.view
        if view.run is not self._run:
            self._run, self._chosen, self._around = view.run, {}, set()
        if view.run is None:
            self.border_subtitle = ""
            self.show([])
            return
        jumped, self._jumps = view.jumps != self._jumps, view.jumps
        target = view.span if jumped else self.current
        if jumped and target:
            self._around = {target, *target.ancestors()}
            self._chosen = {span: is_open for span, is_open in self._chosen.items() if span not in self._around}
        found = view.found[-500:]
        self._flags = Counter(span for finding in found for span in (finding.span, *finding.span.ancestors()))
        self._pinned = {*filter(None, [view.span, view.at.span if view.at else None]), *(each.span for each in found)}
        self._count_hidden()
        latest = [
            span
            for moment in range(view.state.now, view.state.now - 3, -1)
            if (at := view.run.at(moment))
            for span in at[:1]
        ]
        self._end = max((span.ended or span.started or 0 for span in latest), default=0)
        rows = self._rows(view.run)
        self.show(rows, _index(rows, target) if jumped or target is not self._at_cursor(rows) else None)

    def moved(self) -> None:
        if self.current:
            self.view.select(self.current)
            self.host.sync()

    def action_choose(self) -> None:
        if self.current:
            self._chosen[self.current] = not self._is_open(self.current)
            self.sync()

    def action_fold(self, fold: bool) -> None:
        span = self.current
        if span and self._children(span.id) and self._is_open(span) == fold:
            self.action_choose()
        elif span and fold and (parent := _index(self.items, span.parent)) is not None:
            self.action_move(parent - self.cursor)

    def row(self, span: Span) -> Row:
        view, width = self.view, self.width
        progress = view.progress(span)
        depth = sum(1 for _ in span.ancestors()) - (self._only_crew() is not None)
        has_children = any(child.entered <= view.moment for child in self._children(span.id)[:1])
        fold = ("▾" if self._is_open(span) else "▸") if has_children else " "
        left = [
            (" " * depth * (1 if width < _WATERFALL_FROM else 2), ""),
            (f"{fold} ", "faint"),
            MARKS[progress],
            (" ", ""),
        ]
        argument = main_argument(span)
        if span.kind == "request":  # its name says what it is
            left.append((span.name, "muted"))
        elif argument:  # the room is better spent on that than on the word "tool"
            left.append((span.name if width >= _FIGURES_FROM else _own_name(span), "accent"))
        elif span.is_method:
            left.append((span.name, "primary"))
        elif span.traits.frame or not span.traits.container:
            left += [(f"{span.kind} ", "muted"), (_short_name(span, width), "")]
        elif span.kind == "delegation":
            verb = "" if width < _WATERFALL_FROM else "asks " if span.request["question"] else "delegation "
            left += [(f"{verb}→ ", "edit"), (span.name, "")]
        else:
            left.append((span.name, "bold"))
        left += [(" ✎", "edit")] if span.edited else []
        left += [(" !", "warn bold")] if self._flags[span] else []
        left += [(f" {argument}", "")] if argument else []
        if not view.shows_all and view.listing and (hidden := view.listing.hidden_under[span.id]):
            left.append((f" +{hidden}", "faint"))
        timed = progress in ("done", "failed") and span.source == "live"
        remark = words.duration(span.seconds) if timed else span.source if progress in ("done", "skipped") else ""
        right = [("supplied" if remark == "given" else remark, "muted")]
        if span.kind == "guardrail" and progress == "done" and not span.result["passed"]:
            right = [("rejected", "warn")]
        elif progress == "done" and not span.edited and is_stand_in(span):
            right = [("stand-in", "warn")]
        elif argument and width < _WATERFALL_FROM:
            right = []
        if width >= _FIGURES_FROM:
            right = [
                (f"{self._figures(span):>20}" if span.kind != "tool" else "", "muted"),
                (f"{right[0][0]:>9}", right[0][1]),
            ]
        if width >= _WATERFALL_FROM:
            right += [(" ", ""), *self._bar(span, max(6, (width - 36) // 3))]
        return left, right

    def _figures(self, span: Span) -> str:
        view = self.view
        usage = view.tally.tasks.get(span.task) if view.tally and span.kind == "task" else None
        tokens, cost = (usage.tokens, usage.cost) if usage else (span.tokens, span.cost)
        if not tokens or (span.kind == "model" and not span.done_by(view.moment)):
            return ""
        return f"{words.tokens(tokens)}  {'$?' if cost is None else words.money(cost):>7}"

    def _bar(self, span: Span, cells: int) -> list[Piece]:
        if span.started is None or span.source != "live" or not self._end:
            return [(" " * cells, "")]
        ended = span.ended if span.ended is not None and span.done_by(self.view.moment) else self._end
        start = min(int(span.started / self._end * cells), cells - 1)
        length = min(max(round(ended / self._end * cells) - start, 1), cells - start)
        look = "bad" if span.failed else _BAR_LOOKS.get(span.kind, "muted")
        return [("·" * start, "faint"), ("━" * length, look), ("·" * (cells - start - length), "faint")]

    def _is_open(self, span: Span) -> bool:
        return self._chosen.get(span, span.traits.frame or span in self._around)

    def _children(self, parent_id: int | None) -> list[Span]:
        view = self.view
        assert view.run and view.listing
        return (
            view.run.children.get(parent_id, []) if view.shows_all else view.listing.children(parent_id, self._pinned)
        )

    def _only_crew(self) -> Span | None:
        """A crew with nothing beside it needs no row of its own."""
        roots = self._children(None)
        return roots[0] if len(roots) == 1 and roots[0].kind == "crew" else None

    def _count_hidden(self) -> None:
        view, key = self.view, key_label(ACTIONS["all"], self.host.settings)
        count = len(view.listing.hidden) if view.listing else 0
        subtitle = (
            ""
            if not count
            else f"{key} hides {count:,} routine"
            if view.shows_all
            else f"{count:,} hidden · {key} shows"
        )
        if subtitle != self._subtitle:  # setting it repaints the whole border
            self._subtitle, self.border_subtitle = subtitle, Content(subtitle) if subtitle else None

    def _at_cursor(self, rows: list[Span]) -> Span | None:
        return rows[self.cursor] if self.cursor < len(rows) else None

    def _rows(self, run: Run) -> list[Span]:
        """Folded siblings are copied as slices, since a loop over a task with 100,000 calls would be too slow."""
        opened: dict[int | None, list[Span]] = {}
        frames = {frame for crew in run.crews for frame in (crew, *crew.ancestors())}
        frames |= {span for span in run.flow_spans if span.id in run.children}
        for span in sorted(filter(self._is_open, {*frames, *self._around, *self._chosen}), key=attrgetter("id")):
            opened.setdefault(span.parent_id, []).append(span)
        rows: list[Span] = []

        def add_children(parent_id: int | None) -> None:
            children = self._children(parent_id)
            start, end = 0, bisect_right(children, self.view.moment, key=attrgetter("entered"))
            for span in opened.get(parent_id, []):
                if (index := bisect_left(children, span.id, key=attrgetter("id"))) < end and children[index] is span:
                    rows.extend(children[start : index + 1])
                    add_children(span.id)
                    start = index + 1
            rows.extend(children[start:end])

        add_children(crew.id if (crew := self._only_crew()) else None)
        return rows


def _short_name(span: Span, width: int) -> str:
    if span.kind != "model":
        return "" if span.name == span.kind else span.name
    return "" if width < _WATERFALL_FROM - 8 else span.name.rpartition("/")[2]


def _own_name(tool: Span) -> str:
    """An MCP tool's name, without its server's."""
    return tool.name.rpartition(".")[2] if "offered_as" in tool.info.get("facts", {}) else tool.name


def _index(rows: Sequence[Span], span: Span | None) -> int | None:
    return rows.index(span) if span in rows else None
