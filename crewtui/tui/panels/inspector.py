"""The inspector: Context, Prompt, Result, Diff and Log for the selection."""

from __future__ import annotations

from textual import events
from textual.content import Content
from textual.style import Style

from ..document import Block
from ..outline import Outline
from ..pages import page
from ..text_view import TextView
from ..view import TABS
from ..widgets import at_once


class Inspector(TextView):
    HELP = "The selection in full. Drag over text to copy it, or to ask why it is there. ~ marks an estimate."
    HELP += "\nEnter, left and right, or a click on its heading, folds or opens a section."
    BINDINGS = at_once({"enter": "fold(None)", "right,l": "fold(False)", "left,h": "fold(True)"})

    def __init__(self) -> None:
        super().__init__(id="inspector")
        self._subject: object = None
        self._contents: object = None
        self._titled: object = None
        self._pages_of: object = None
        self._pages: dict[str, list[Block]] = {}
        self.page: list[Block] = []  # with nothing folded away
        self.outline = Outline()

    @property
    def section_title(self) -> str:
        """That of the section at the cursor, if there is one."""
        titles = [block.pieces[0][0] for block in self.page if block.section]
        return dict(enumerate(titles)).get(self.outline.cursor, "") if self.outline.cursor is not None else ""

    def sync(self) -> None:
        view, span = self.view, self.view.span
        streamed = sum(map(len, view.state.streams.values())) if view.tab == "Result" else 0
        subject = (view.selection, view.tab, view.raw, view.highlight)
        stored = span and (span.detail.request, span.detail.outcome, len(span.info.get("notes", ())))
        log = view.session.log if view.tab == "Log" else ""
        contents = (
            view.moment,
            view.at,
            view.run and view.run.plan.edits,
            stored,
            streamed,
            log,
            len(view.found),
            view.state.refusal,
        )
        if (subject, contents) != (self._subject, self._contents):
            anew, following = subject != self._subject, self.at_end
            self._subject, self._contents = subject, contents
            self.page, self.outline = self._kept_page(stored), Outline() if anew else self.outline
            self._draw(anew)
            if (streamed or log) and (anew or following):
                self.action_end()
        self._title()

    def jump(self, direction: int) -> None:
        """Go to the next or the previous section, from the one at the cursor if that is on screen."""
        rows, top, here = self._section_rows(), self.scroll_offset.y, self._cursor_on_screen()
        if direction > 0:
            ahead = [number for number, row in rows.items() if row > (top - 1 if here is None else rows[here])]
        else:
            ahead = [number for number, row in rows.items() if row < (top if here is None else rows[here])][::-1]
        if ahead:
            self.outline.cursor = ahead[0]
            self._draw_at_cursor()

    def switch_outline(self) -> None:
        self.outline.cursor = self._current_section()
        self.outline.switch_all()
        self._draw_at_cursor(anew=True)

    def action_fold(self, folded: bool | None) -> None:
        if (number := self._current_section()) is not None:
            self.outline.fold(number, folded)
            self._draw_at_cursor()

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        for number, row in self._section_rows().items():
            if offset and row == offset.y + self.scroll_offset.y:
                self.outline.fold(number, None)
                self._draw(anew=False)

    def on_resize(self) -> None:
        self._title()

    def _kept_page(self, stored: object) -> list[Block]:
        """The selection's pages are kept until anything changes, since a huge one is slow to build and to cut up."""
        view = self.view
        if view.tab == "Log":
            return page(view)
        # A live span changes a moment before the state's version does.
        pages_of = view, view.state.version, view.selection, view.raw, len(view.found), stored
        if self._pages_of != pages_of:
            self._pages_of, self._pages = pages_of, {}
        if view.tab not in self._pages:
            self._pages[view.tab] = page(view)
        return self._pages[view.tab]

    def _draw(self, anew: bool) -> None:
        highlight = self.view.highlight
        self.show(self.outline.shown(self.page, highlight), highlight, anew)

    def _draw_at_cursor(self, anew: bool = False) -> None:
        """The screen moves only if the section's heading, or the start of its text, is out of sight."""
        self._draw(anew)
        rows, top, height = self._section_rows(), self.scroll_offset.y, self.size.height
        if (cursor := self.outline.cursor) in rows:
            row = rows[cursor]
            end = min((each for each in rows.values() if each > row), default=self.virtual_size.height)
            if row < top or end > top + height:
                self.action_roll((row if row < top or end - row > 1 else end - height) - top)

    def _section_rows(self) -> dict[int, int]:
        document = self.document
        return {number: document.row_of(index) for number, index in self.outline.in_sight.items()} if document else {}

    def _cursor_on_screen(self) -> int | None:
        rows, cursor = self._section_rows(), self.outline.cursor
        return cursor if cursor in rows and 0 <= rows[cursor] - self.scroll_offset.y < self.size.height else None

    def _current_section(self) -> int | None:
        """The one at the cursor, or else the one that is being read."""
        if (cursor := self._cursor_on_screen()) is not None:
            return cursor
        rows = self._section_rows()
        return max(
            (number for number, row in rows.items() if row <= self.scroll_offset.y), default=min(rows, default=None)
        )

    def _title(self) -> None:
        divider = " · " if self.outer_size.width > len(" · ".join(TABS)) + 6 else " "
        if self._titled != (titled := (self.view.tab, self.palette, divider)):
            self._titled = titled
            self.border_title = Content(divider).join(map(self._tab_title, TABS))

    def _tab_title(self, tab: str) -> Content:
        look = "bold underline primary" if tab == self.view.tab else "muted"
        style = Style.from_rich_style(self.palette(look)) + Style(bold=tab == self.view.tab)
        return Content.styled(tab, style + Style.from_meta({"act": tab.lower()}))
