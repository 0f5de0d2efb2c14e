"""What the screen's widgets share: the view, the palette, and a list that draws only the visible rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar, cast

from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from .paint import Palette, Piece
from .settings import Settings
from .textual_internals import update_scrollbars
from .view import View

T = TypeVar("T")
FAR = 10**9  # rows
Row = tuple[list[Piece], list[Piece]]  # against the left edge, and against the right


class Host(Protocol):
    """What a widget needs of the app."""

    view: View
    settings: Settings
    clock: Callable[[], float]

    @property
    def palette(self) -> Palette: ...

    @property
    def animated(self) -> bool: ...

    def perform(self, name: str) -> None: ...

    def sync(self) -> None: ...


def at_once(actions: dict[str, str]) -> list[BindingType]:
    """Bindings that run as their key arrives, before it bubbles up, so that fast typing is handled in order."""
    return [Binding(keys, action, show=False, priority=True) for keys, action in actions.items()]


class Painted(Widget):
    HELP = ""  # what `?` says of this widget while it has the focus

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._on_screen: dict[int, Strip] = {}
        self._base: Style | None = None

    @property
    def host(self) -> Host:
        return cast(Host, self.app)

    @property
    def view(self) -> View:
        return self.host.view

    @property
    def palette(self) -> Palette:
        return self.host.palette

    def draw_line(self, y: int, base: Style) -> Strip:
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        self._base = None  # it is slow to work out, so these lines share it
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        self._base = self._base or self.rich_style
        self._on_screen[y] = strip = self.draw_line(y, self._base)
        return strip

    def repaint(self) -> None:
        """Refresh just the lines that differ. A whole panel, with its border, takes Textual several times as long."""
        if self.display:
            base, (width, height) = self.rich_style, self.size
            changed = [y for y in range(height) if self.draw_line(y, base) != self._on_screen.get(y)]
            if changed:
                self.refresh(*(Region(0, y, width, 1) for y in changed))

    def sync(self) -> None:
        """Catch up with the view."""
        self.repaint()

    def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("act"):
            self.host.perform(action)


class RowList(Painted, ScrollView, Generic[T], can_focus=True):
    ALLOW_SELECT = False
    BINDINGS = at_once(
        {"up,k": "move(-1)", "down,j": "move(1)", "pageup": "page(-1)", "pagedown": "page(1)"}
        | {"home,g": f"move(-{FAR})", "end,G": f"move({FAR})", "enter": "choose"}
    )

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.items: Sequence[T] = []
        self.cursor = 0
        self.when_empty = ""

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.cursor < len(self.items) else None

    @property
    def width(self) -> int:
        return self.size.width - self.show_vertical_scrollbar

    def row(self, item: T) -> Row:
        raise NotImplementedError

    def moved(self) -> None:
        """The user has put the cursor on a row."""

    def show(self, items: Sequence[T], cursor: int | None = None) -> None:
        self.items = items
        self.cursor = max(min(self.cursor if cursor is None else cursor, len(items) - 1), 0)
        set_virtual_height(self, len(items))
        if cursor is not None:
            self._reveal_cursor()
        self.repaint()

    def action_move(self, rows: int) -> None:
        self.show(self.items, self.cursor + rows)
        self.moved()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 1, 1))

    def action_choose(self) -> None:
        """Enter, or a double click."""

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (index := offset.y + self.scroll_offset.y) < len(self.items):
            self.action_move(index - self.cursor)
            if event.chain == 2:
                self.action_choose()

    def on_resize(self) -> None:
        self._reveal_cursor()

    def draw_line(self, y: int, base: Style) -> Strip:
        index, width = y + self.scroll_offset.y, self.width
        if index >= len(self.items):
            return self.palette.line([(f" {self.when_empty}" if index == 0 else "", "faint")], [], width, base)
        if index == self.cursor:
            base += self.palette("cursor" if self.has_focus or not self.can_focus else "rest")
        left, right = self.row(self.items[index])
        return self.palette.line(left, [*right, (" ", "")] if right else [], width, base)

    def _reveal_cursor(self) -> None:
        if height := self.size.height:
            margin = min(2, (height - 1) // 2)
            top = min(max(self.scroll_offset.y, self.cursor + margin - height + 1), self.cursor - margin)
            self.scroll_to(y=max(top, 0), animate=False, force=True, immediate=True)


def set_virtual_height(widget: ScrollView, rows: int) -> None:
    """Setting `virtual_size` would lay the whole screen out again, which is too slow to do for each key."""
    if widget.virtual_size.height != rows:
        had_scrollbar = widget.show_vertical_scrollbar
        widget.set_reactive(Widget.virtual_size, Size(0, rows))
        if widget.size.height:
            update_scrollbars(widget)
        if had_scrollbar != widget.show_vertical_scrollbar:
            widget.refresh(layout=True)
