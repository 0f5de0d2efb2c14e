"""A dialog that offers rows to pick from, a line to type in, or both."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import cast

from textual import events
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input

from ...runs.errors import DebuggerError
from ..document import Block, Document
from ..paint import Piece
from ..text_view import TextView
from ..widgets import Row, RowList
from .base import Dialog

_WIDE = 112  # columns


@dataclass(frozen=True)
class Choice:
    left: list[Piece]
    act: Callable[[], object] | None = None
    right: list[Piece] | Callable[[int], list[Piece]] = field(default_factory=list)  # or made for the row's width
    subject: object = None
    key: str = ""  # picks it at once


def choice(label: str, act: Callable[[], object] | None = None, remark: str = "") -> Choice:
    return Choice([(label, "")], act, [(remark, "muted")] if remark else [])


class Choices(RowList[Choice]):
    def action_choose(self) -> None:
        cast(Picker, self.screen).pick()

    def row(self, item: Choice) -> Row:
        here = self.current is item
        right = item.right(self.width) if callable(item.right) else item.right
        return [("› " if here else "  ", "bold primary"), *item.left], right


class Picker(Dialog):
    """With `typed`, there is a line to type in, and enter hands its text over unless it is empty and rows are shown."""

    BINDINGS = [
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]
    EXTRA_ROWS = 0  # that a subclass adds to the body

    def __init__(
        self,
        title: str,
        blocks: Sequence[Block] = (),
        choices: Sequence[Choice] = (),
        *,
        typed: Callable[[str], object] | None = None,
        placeholder: str = "",
        cursor: int = 0,
        keys: str = "enter picks · esc closes",
        large: bool = False,
        wide: bool = False,
    ) -> None:
        super().__init__(title, keys, large)
        self._width = _WIDE if wide else 80
        if wide:
            self.frame.styles.width = _WIDE
        self.text, self.rows = TextView(blocks), Choices()
        self.input = Input(placeholder=placeholder) if typed else None
        self._typed, self._first = typed, (choices, cursor)
        self.text.can_focus, self.rows.can_focus = not (typed or choices), not typed
        self.text.display = bool(blocks)
        (self.rows if choices or not blocks else self.text).add_class("fill")

    def body(self) -> Iterable[Widget]:
        if self.input:
            self.input.cursor_blink = False
        yield from filter(None, [self.text, self.input, self.problem, self.rows])

    def on_mount(self) -> None:
        self.offer(*self._first)
        self.set_focus(self.input or (self.rows if self.rows.items else self.text))

    def on_resize(self) -> None:
        self._fit()

    def offer(self, choices: Sequence[Choice], cursor: int | None = None) -> None:
        self.rows.show(choices, cursor)
        self._fit()

    def action_move(self, rows: int) -> None:
        self.rows.action_move(rows) if self.rows.items else self.text.action_roll(rows)

    def action_page(self, pages: int) -> None:
        (self.text if self.text.display and self.text.max_scroll_y else self.rows).action_page(pages)

    def pick(self) -> None:
        picked = self.rows.current
        if picked and self.is_active:
            self.action_close()
            if picked.act:
                self.crew_app.attempt(picked.act)

    def on_key(self, event: events.Key) -> None:
        for index, each in enumerate(self.rows.items):
            if each.key and each.key in (event.key, event.character):
                self.offer(self.rows.items, index)
                self.pick()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.submit(event.value)

    def submit(self, text: str) -> None:
        if not text and self.rows.items:
            self.pick()
        elif self._typed and self.is_active:
            try:
                follow_up = self._typed(text)
            except DebuggerError as error:
                self.complain(str(error))
                return
            self.action_close()
            if callable(follow_up):
                self.crew_app.attempt(follow_up)

    def _fit(self) -> None:
        """A small dialog is as tall as its contents, within the screen."""
        app, large = self.crew_app, self.frame.has_class("large")
        room = app.size.height - 6 - 2 * bool(self.input) - self.EXTRA_ROWS
        rows = min(len(self.rows.items), max(room * 2 // 3 if self.text.display else room, 1))
        self.rows.display = bool(self.rows.items) or (large and not self.text.display)
        self.frame.styles.padding = (0, 1, 0 if self.rows.display else 1, 1)
        if not large:
            self.rows.styles.height = rows
        if self.text.display and not (large and self.text.has_class("fill")):
            width = min(self._width, app.size.width)
            document = Document(self.text.blocks, width - 5, app.palette, self.rich_style, None)
            if len(self.text.blocks) < room:  # or else it fills the room, however it wraps
                document.settle_end(room)
            self.text.styles.height = max(min(document.height, room - rows), 1)
