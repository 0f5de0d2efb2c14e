"""The profile: where the time, tokens and money went."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from textual.widget import Widget

from ...analysis.profile import Row, columns, profile_of, spent_since_launch, summary_lines, table
from ...runs.errors import DebuggerError
from ...runs.run import Run
from .. import widgets
from ..dialogs.base import Dialog
from ..document import Block, Document, paragraph
from ..paint import shortened
from ..styled_text import blocks_of
from ..text_view import TextView
from .searching import go_to

if TYPE_CHECKING:
    from ..app import CrewApp

_SHORT_RUN = 500  # spans, which are read before the dialog is drawn
# By a row's depth: its indent, and the looks of its name, its figures and its bar.
_LOOKS = ((" ", "bold primary", "muted", ""), ("  ", "", "", "accent"), ("    ", "muted", "muted", "faint"))


def profile(app: CrewApp) -> None:
    assert app.view.run
    app.push_screen(ProfileDialog(app.view.run))


class ProfileRows(widgets.RowList[Row]):
    def row(self, item: Row) -> widgets.Row:
        figures, bar = columns(item, self.width)
        indent, name_look, figures_look, bar_look = _LOOKS[item.depth]
        name, room = indent + item.name, self.width - len(figures) - len(bar) - 2
        remark = f"  {item.remark}" if len(name) + len(item.remark) + 2 <= room else ""
        return [(shortened(name, room), name_look), (remark, "faint")], [(figures, figures_look), (bar, bar_look)]

    def action_choose(self) -> None:
        dialog = cast(Dialog, self.screen)
        if self.current and self.current.span and dialog.is_active:
            dialog.action_close()
            dialog.crew_app.attempt(go_to, dialog.crew_app, self.current.span, not self.current.in_prompt)


class ProfileDialog(Dialog):
    AUTO_FOCUS = "ProfileRows"

    def __init__(self, run: Run) -> None:
        super().__init__(f"Profile of run {run.id}", "enter goes there · esc closes", large=True)
        self._run, self._summary, self._rows = run, TextView([paragraph("Reading the run…", "muted")]), ProfileRows()
        self.frame.styles.width = self.frame.styles.height = "100%"
        self.frame.styles.padding = 0
        self._summary.can_focus, self._summary.styles.margin = False, (0, 0, 0, 1)
        self._rows.add_class("fill").styles.margin = (1, 0, 0, 0)

    def body(self) -> Iterable[Widget]:
        yield from [self._summary, self._rows]

    def on_mount(self) -> None:
        if len(self._run.spans) <= _SHORT_RUN:
            self._show(*self._read())
        else:
            self.run_worker(lambda: self.call_later(self._show, *self._read()), thread=True)

    def on_resize(self) -> None:
        app = self.crew_app
        document = Document(self._summary.blocks, app.size.width - 4, app.palette, self.rich_style, None)
        document.settle_end(app.size.height)
        self._summary.styles.height = document.height

    def _read(self) -> tuple[list[Block], list[Row]]:
        try:
            read = profile_of(self._run)
            return blocks_of(summary_lines(read, spent_since_launch(self.crew_app.session.journal))), table(read)
        except DebuggerError as error:
            return [paragraph(str(error), "bad")], []

    def _show(self, summary: list[Block], rows: list[Row]) -> None:
        self._summary.show(summary)
        self._rows.show(rows, 1)
        self.on_resize()
