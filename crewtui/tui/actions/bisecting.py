"""Bisecting a run: what a good one satisfies, the tries as they come, and the culprit."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input

from ...analysis import words
from ...analysis.bisecting import (
    Culprit,
    cost_line,
    culprit_of,
    failure_line,
    new_bisection,
    only_in,
    spent_text,
    stretches,
    verdict_lines,
    where,
)
from ...analysis.styled import plain
from ...debugger.bisection import Bisection, Steps
from ...runs.errors import DebuggerError
from ...runs.run import Run
from ..dialogs.base import Dialog
from ..dialogs.form import FormDialog
from ..document import GAP, Block, heading, paragraph
from ..paint import Piece
from ..styled_text import blocks_of
from ..text_view import TextView
from .moving import open_run
from .searching import go_to

if TYPE_CHECKING:
    from ..app import CrewApp

_SHOWN = 20_000  # characters of an answer
_BAR = 12  # cells
_MARKS = {True: ("✓", "good bold"), False: ("✗", "bad"), None: ("○", "warn")}


def bisect(app: CrewApp) -> None:
    """Text that is selected in the inspector is taken for what a good result lacks."""
    assert app.view.run
    selected = " ".join((app.main.get_selected_text() or "").split())
    app.main.clear_selection()
    app.push_screen(
        BisectForm(app, app.view.run, selected and f"{json.dumps(selected, ensure_ascii=False)} not in result")
    )


class BisectForm(FormDialog):
    def __init__(self, app: CrewApp, run: Run, expect: str) -> None:
        self._run, self._policy = run, replace(app.session.policy, offline=False)
        hint = "the run finishes" if run.status == "failed" else "'refund' in result"
        most = "" if self._policy.max_cost is None else f"{self._policy.max_cost:f}".rstrip("0").rstrip(".")
        fields = {
            "A good run satisfies": Input(expect, placeholder=hint),
            "Spend at most, in dollars": Input(most, placeholder="no limit"),
        }
        cost = cost_line(Steps(run), replace(self._policy, max_cost=None))
        super().__init__(f"Bisect run {run.id}", fields, plain([cost]))

    def start(self, values: list[str]) -> Dialog:
        expect, most = values
        policy = replace(self._policy, max_cost=_dollars(most))
        return BisectDialog(new_bisection(self.crew_app.session.journal, self._run, [expect] if expect else [], policy))


class BisectDialog(Dialog):
    AUTO_FOCUS = "TextView"
    BINDINGS = [Binding("enter", "go_to_culprit", show=False), Binding("o", "open_good_run", show=False)]

    def __init__(self, bisection: Bisection) -> None:
        super().__init__(
            f"Bisect run {bisection.run.id}", "esc stops it, and keeps its tries for next time", large=True
        )
        self.bisection, self.is_over = bisection, False
        self._culprit: Culprit | None = None
        self._text = TextView(_under_way(bisection)).add_class("fill")

    def body(self) -> Iterable[Widget]:
        yield self._text

    def on_mount(self) -> None:
        self.run_worker(self._search, thread=True)

    def on_unmount(self) -> None:
        self.bisection.cancel()

    def action_go_to_culprit(self) -> None:
        if (culprit := self._culprit) and self.is_active:
            self.action_close()
            self._open(culprit.span.run, culprit)

    def action_open_good_run(self) -> None:
        if self._culprit and self.is_active:
            self.action_close()
            self._open(self._culprit.good_run, self._culprit)

    def _open(self, run: Run, culprit: Culprit) -> None:
        app, span = self.crew_app, culprit.good_span if run is culprit.good_run else culprit.span

        def show() -> None:
            if span and app.view.run:
                go_to(app, app.view.run.spans[span.id - 1], span.kind != "delegation")

        app.attempt(show) if app.view.run is run else app.attempt(open_run, app, run.id, show)

    def _search(self) -> None:
        """This runs on a thread of its own."""
        bisection = self.bisection
        try:
            for _ in bisection.results():
                self.call_later(self._text.show, _under_way(bisection), None, False)
            culprit = culprit_of(bisection)
            self.call_later(self._end, culprit, list(_outcome(bisection, culprit)))
        except DebuggerError as error:
            self.call_later(self._end, None, [paragraph(str(error), "bad")])

    def _end(self, culprit: Culprit | None, blocks: list[Block]) -> None:
        self._culprit, self.is_over = culprit, True
        keys = "enter goes to it · o opens the good run · esc closes" if culprit else "esc closes"
        self.frame.border_subtitle = Content(keys)
        self._text.show(blocks)


def _dollars(text: str) -> float | None:
    if text and not re.fullmatch(r"\$?([0-9]+\.?|[0-9]*\.[0-9]+)", text):
        raise DebuggerError(f"{text} is not an amount in dollars, such as 0.50.")
    return float(text.removeprefix("$")) if text else None


def _under_way(bisection: Bisection) -> list[Block]:
    doing = "Trying afresh from different points…" if bisection.tries else "Checking that it still fails…"
    return [*blocks_of([failure_line(bisection)]), paragraph(doing, "muted"), *_tries(bisection)]


def _outcome(bisection: Bisection, culprit: Culprit | None) -> Iterator[Block]:
    yield from blocks_of(verdict_lines(bisection, culprit))
    if culprit:
        good_title = f"A good one, in run {culprit.good_run.id}"
        yield from [GAP, Block([("Its bad answer", "bold bad")], "columns", beside=[(good_title, "bold good")])]
        yield _answers(culprit)
        yield from [GAP, heading("From there to the result")] if culprit.path else []
        width = max((len(where(hop.span)) for hop in culprit.path), default=0)
        for span, before, match, after in culprit.path:
            pieces = [(f"{where(span):<{width}}  ", ""), (before, "muted"), (match, "bold warn"), (after, "muted")]
            yield Block(pieces, "heading", indent=2)
    yield from _tries(bisection)


def _answers(culprit: Culprit) -> Block:
    """The figures or words that only one of the two has stand out."""

    def marked(text: str, other: str, look: str) -> list[Piece]:
        own = "|".join(re.escape(part) for part in sorted(only_in(text, [other]), key=len, reverse=True))
        parts = re.split(rf"(?<!\w)({own})(?!\w)", text[:_SHOWN]) if own else [text[:_SHOWN]]
        return [(part, look if index % 2 else "") for index, part in enumerate(parts)]

    bad, good = culprit.answers
    return Block(marked(bad, good, "removed bold"), "columns", beside=marked(good, bad, "added bold"))


def _tries(bisection: Bisection) -> Iterator[Block]:
    """For each point, how likely the culprit lies between it and the next, and the tries that began there."""
    if not bisection.tries:
        return
    yield from [GAP, heading("Tried afresh from", spent_text(bisection))]
    rows = stretches(bisection)
    width = min(max(len(row.name) for row in rows), 32)
    for name, chance, results in rows:
        bar = ("━" * round(chance * _BAR)).ljust(_BAR, "·")
        look = "accent" if chance >= 0.5 else "faint"
        pieces = [
            (words.preview(name, width).ljust(width + 2), ""),
            (f"{bar} {min(int(chance * 100), 99):>2}%  ", look),
        ]
        yield Block([*pieces, *(_MARKS[passed] for passed in results)], "heading", indent=2)
    yield paragraph("Bars: the chance that the culprit is there. ✓ ✗: tries that began there.", "faint", indent=2)
