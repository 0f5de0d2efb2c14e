"""The `why` and `find` actions: tracing a text to its source, and searching a run."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size
from textual.widgets import Input

from ...analysis import find as finding
from ...analysis import why as tracing
from ...analysis import words
from ...runs.errors import DebuggerError
from ...runs.flows import ABSENT
from ...runs.run import Span
from ...runs.span_text import as_text, result_text
from ..dialogs.picker import Choice, Picker, choice
from ..document import paragraph
from ..paint import Piece, shortened

if TYPE_CHECKING:
    from ..app import CrewApp

MAX_HITS = 500
_SLICE_SECONDS, _BREATH_SECONDS = 0.004, 0.001
_TYPING_SECONDS = 0.03  # a search waits this long, so that the letter is drawn first


def why(app: CrewApp) -> None:
    if selected := (app.main.get_selected_text() or "").strip():
        app.main.clear_selection()
        _show_trail(app, selected)
        return
    span = app.view.span
    kickoff = app.view.kickoff if span and span.is_method else None
    changed = (
        [as_text(each.new) for each in kickoff.changes(span) if each.new is not ABSENT] if kickoff and span else []
    )
    result = "\n".join([result_text(span), *changed]) if span else ""
    figures = tracing.figures_in(result)

    def trace(text: str) -> object:
        return partial(app.push_screen, _trail(app, text))

    def offer(figure: str) -> Choice:
        found = re.search(rf"(?<!\d)(?<!\d[.,]){re.escape(figure)}(?![.,]?\d)", result[:20_000])
        around = (result[: found.start()][-80:], figure, result[found.end() :][:80]) if found else ("", figure, "")
        return Choice([(figure, "")], partial(_show_trail, app, figure), partial(_excerpt, *around, share=0.75))

    choices = list(map(offer, figures))
    hint = "type any text, or pick a figure from the result" if figures else "the text to trace"
    app.push_screen(Picker("Why is this here?", (), choices, typed=trace, placeholder=hint))


def _show_trail(app: CrewApp, text: str, seen_in: Span | None = None) -> None:
    app.push_screen(_trail(app, text, seen_in))


def _trail(app: CrewApp, text: str, seen_in: Span | None = None) -> Picker:
    assert app.view.run
    trail = tracing.why(app.view.run, text, seen_in or app.view.span)
    if trail is None:
        raise DebuggerError("that text is nowhere in this run.")
    hops = [
        Choice(
            _where(span, trail.use_of_state(span)),
            partial(go_to, app, span, trail.is_in_result(span), trail.pattern),
            partial(_excerpt, *trail.excerpt(span)),
        )
        for span in trail.path
    ]
    blocks, title = [paragraph(trail.origin.sentence, "bold")], f"Where {words.preview(text, 40)} came from"
    if not trail.leads:
        return Picker(title, blocks, hops, keys="enter goes there · esc closes", wide=True)
    leads = [
        Choice(
            [(f"why {lead.figure:<8}", "warn"), (f" ‹{lead.part}›", "accent")],
            partial(_show_trail, app, lead.figure, trail.origin.span),
            partial(_excerpt, *lead.excerpt),
        )
        for lead in trail.leads
    ]
    blocks.append(paragraph("Go there, or trace a figure of that prompt. The likeliest come first.", "muted"))
    whole = Picker(title, blocks[:1], hops, keys="enter goes there · esc closes", wide=True)
    way = choice(f"list all {len(hops)} places that it passed through", partial(app.push_screen, whole))
    return Picker(title, blocks, [hops[0], *([way] if hops[1:] else []), *leads], wide=True)


def find(app: CrewApp) -> None:
    app.push_screen(FindDialog())


class FindDialog(Picker):
    """It searches a slice at a time, so typing never waits for a long run."""

    def __init__(self) -> None:
        super().__init__(
            "Find",
            typed=str,
            placeholder="text in any prompt, argument or result",
            keys="enter goes there · esc closes",
            large=True,
        )
        self._search: Iterator[finding.Hit | None] = iter(())

    def on_input_changed(self, event: Input.Changed) -> None:
        self.workers.cancel_node(self)
        self._search, self.rows.when_empty = iter(()), ""
        if event.value.strip():
            view = self.crew_app.view
            assert view.run
            self._search, self.rows.when_empty = finding.find(view.run, event.value, view.moment), "searching…"
            self.run_worker(partial(self._search_on, event.value))  # type: ignore[arg-type]
        self.offer([], 0)

    def submit(self, text: str) -> None:
        while not self.rows.items and self._search_a_slice(text):
            pass  # enter came before the first match
        self.pick()

    async def _search_on(self, text: str) -> None:
        await asyncio.sleep(_TYPING_SECONDS)
        while self._search_a_slice(text):
            await asyncio.sleep(_BREATH_SECONDS)
        self.rows.when_empty = "nothing found"
        self.rows.repaint()

    def _search_a_slice(self, text: str) -> bool:
        """Returns whether there is more to search."""
        hits, deadline, more = list(self.rows.items), time.monotonic() + _SLICE_SECONDS, False
        for hit in self._search:
            if hit:
                jump = partial(go_to, self.crew_app, hit.span, hit.in_result, finding.search_pattern(text))
                place = [*_where(hit.span), (" result" if hit.in_result else " input", "faint")]
                hits.append(Choice(place, jump, partial(_excerpt, hit.before, hit.match, hit.after)))
            if more := time.monotonic() > deadline or len(hits) >= MAX_HITS:
                break
        if len(hits) != len(self.rows.items):
            self.offer(hits)
        return more and len(hits) < MAX_HITS


def _where(span: Span, label: str = "") -> list[Piece]:
    task = [(f"{span.task.label} › ", "muted")] if span.task and span.kind != "task" else []
    return [*task, (label or (f"{span.agent}'s model" if span.kind == "model" and span.agent else span.label), "")]


def _excerpt(before: str, match: str, after: str, row_width: int, share: float = 0.48) -> list[Piece]:
    """It takes a fixed share of the row, so that the matches line up. It starts at a word where it can."""
    before, match, after = map(words.squeezed, (before, match, after))
    width = max(int(row_width * share), 8)
    lead = width * 3 // 8
    match = shortened(match, width - lead - 1)
    before = words.last_words(before, lead)
    rest = width - lead - cell_len(match)
    return [(before, "muted"), (match, "bold warn"), (set_cell_size(shortened(after, rest), rest), "muted")]


def go_to(app: CrewApp, span: Span, in_result: bool, pattern: re.Pattern[str] | None = None) -> None:
    if span.entered > app.view.moment:
        app.session.look_at_present()
    app.catch_up()
    if span.run is not app.view.run:
        raise DebuggerError("another run has opened meanwhile, and that was in the one before.")
    app.view.highlight = pattern
    app.view.select(
        span, "Result" if in_result else "Context" if span.kind in ("task", "flow") else "Prompt", jump=True
    )
