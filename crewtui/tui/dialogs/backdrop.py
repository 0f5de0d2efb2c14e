"""The dimmed screen behind a dialog, drawn fast enough to follow a key press at once."""

from __future__ import annotations

import functools

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.color import Color
from textual.geometry import Region
from textual.renderables.background_screen import BackgroundScreen
from textual.strip import Strip

from ..textual_internals import HoldablePaint, drawn_lines


class Backdrop(HoldablePaint):
    _behind: list[Strip] | None = None
    holds_paint = True  # a new screen is laid out three or four times, and Textual would paint it after each

    def on_mount(self) -> None:
        # Queued on the app, since that asks for one more layout when it has finished pushing the screen.
        self.app.call_later(self.call_after_refresh, self._paint_once_laid_out)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        if self.holds_paint:
            event.refresh_styles = False  # they were applied a moment ago

    def on_screen_suspend(self) -> None:
        self.holds_paint = False  # Textual may hand the callback that would paint this one to the dialog above

    def render_lines(self, crop: Region) -> list[Strip]:
        self._behind = None
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        """Textual would work out the tint of each piece of text. This does so once for each style."""
        if self._behind is None:
            stack = self.app.screen_stack
            self._behind = drawn_lines(stack[stack.index(self) - 1]) if self in stack else []
        tint = self.styles.background
        segments = self._behind[y] if y < len(self._behind) else ()
        dimmed = Strip([Segment(text, _tinted(style, tint)) for text, style, _ in segments])
        return dimmed.simplify().adjust_cell_length(self.size.width)

    def _paint_once_laid_out(self) -> None:
        is_leaving = self.app.return_code is not None  # then no layout comes, and waiting would spin for ever
        if self.holds_paint and self.awaits_layout and not is_leaving:
            self.call_after_refresh(self._paint_once_laid_out)
        else:
            self.release_paint()


@functools.lru_cache(1024)
def _tinted(style: Style | None, tint: Color) -> Style | None:
    [segment] = BackgroundScreen.process_segments([Segment("", style)], tint)
    return segment.style
