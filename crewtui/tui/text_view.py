"""A scrolling view of a document, with text that the mouse can select."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from .document import Block, Document
from .widgets import FAR, Painted, at_once, set_virtual_height


class TextView(Painted, ScrollView, can_focus=True):
    BINDINGS = at_once(
        {"up,k": "roll(-1)", "down,j": "roll(1)", "pageup": "page(-1)", "pagedown,space": "page(1)"}
        | {"home,g": f"roll(-{FAR})", "end,G": "end"}
    )

    def __init__(self, blocks: Sequence[Block] = (), id: str | None = None) -> None:
        super().__init__(id=id)
        self.blocks = blocks
        self._highlight: re.Pattern[str] | None = None
        self._document: Document | None = None
        self._drawn_with: object = None
        self._last_place: tuple[Document | None, int] = None, 0

    @property
    def at_end(self) -> bool:
        return self.scroll_offset.y >= self.max_scroll_y

    @property
    def document(self) -> Document | None:
        return self._current()

    def show(self, blocks: Sequence[Block], highlight: re.Pattern[str] | None = None, anew: bool = True) -> None:
        """Without `anew`, it is the same text grown or changed, and the reader keeps their place."""
        self.blocks, self._highlight, self._drawn_with = blocks, highlight, None
        self._last_place = None, 0
        if document := self._current():
            self._scroll(max(document.first_match() - 3, 0) if anew else self.scroll_offset.y)

    def action_roll(self, rows: int) -> None:
        self._scroll(self.scroll_offset.y + rows)

    def action_page(self, pages: int) -> None:
        self.action_roll(pages * max(self.size.height - 1, 1))

    def action_end(self) -> None:
        if document := self._current():
            document.settle_end(self.size.height)
            self._scroll(document.height)

    def on_resize(self) -> None:
        """The reader keeps their place, although the text wraps anew."""
        last, top = self._last_place
        document = self._current()
        self._scroll(
            document.row_like(last, top) if document and last and last is not document else self.scroll_offset.y
        )

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if (last := self._last_place[0]) and last.width == self.size.width - 1:  # else a resize has moved it
            self._last_place = last, round(new_value)

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        document = self._current()
        if document is None:
            return None
        first = selection.start.y if selection.start else self.scroll_offset.y
        last = selection.end.y if selection.end else self.scroll_offset.y + self.size.height
        lines = []
        for y in range(first, last + 1):
            if (strip := document.line(y)) and (span := selection.get_span(y)):
                lines.append(strip.text[span[0] : None if span[1] < 0 else span[1]].rstrip())
        return "\n".join(lines), "\n"

    def draw_line(self, y: int, base: Style) -> Strip:
        document, y = self._current(base), y + self.scroll_offset.y
        strip = document.line(y) if document else None
        if document and document.height != self.virtual_size.height:
            self.call_later(self.action_roll, 0)
        if strip is None:
            return Strip.blank(self.size.width, base)
        if span := self.text_selection.get_span(y) if self.text_selection else None:
            start, end = (cell_len(strip.text[: None if at < 0 else at]) for at in span)
            chosen = Strip(Segment.apply_style(strip.crop(start, end), post_style=self.palette("cursor")))
            strip = Strip.join([strip.crop(0, start), chosen, strip.crop(end)])
        return strip.apply_offsets(0, y)

    def _current(self, base: Style | None = None) -> Document | None:
        base = base or self.rich_style
        width = self.size.width - 1  # the scrollbar's column is kept free, so text doesn't move when one appears
        if width > 0 and self._drawn_with != (setting := (width, self.palette, base)):
            self._drawn_with = setting
            earlier, self._document = self._document, Document(self.blocks, width, self.palette, base, self._highlight)
            if earlier:
                self._document.take_over(earlier)
        return self._document if width > 0 else None

    def _scroll(self, top: int) -> None:
        if document := self._current():
            top = max(min(top, document.height - self.size.height), 0)
            for y in range(top, top + self.size.height):
                document.line(y)
            set_virtual_height(self, document.height)
            self.scroll_to(y=top, animate=False, force=True, immediate=True)
            self._last_place = document, top
            self.repaint()
