"""The dimmed screen behind a dialog, drawn within the time that a key may take."""

from __future__ import annotations

import functools

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.color import Color
from textual.geometry import Region
from textual.renderables.background_screen import BackgroundScreen
from textual.screen import ModalScreen
from textual.strip import Strip


class Backdrop(ModalScreen[None]):
    _behind: list[Strip] | None = None
    _opening = True

    def on_mount(self) -> None:
        # By way of the app, which asks for one more layout when it has finished pushing the screen.
        self.app.call_later(self.call_after_refresh, self._paint_once_laid_out)

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        if self._opening:
            event.refresh_styles = False  # they were applied a moment ago

    def on_screen_suspend(self) -> None:
        self._opening = False  # the dialog above may close with this one's callback still waiting on it

    def render_lines(self, crop: Region) -> list[Strip]:
        self._behind = None
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        """Textual would work out the tint of each piece of text. This does so once for each style."""
        if self._behind is None:
            stack = self.app.screen_stack
            self._behind = stack[stack.index(self) - 1]._compositor.render_strips() if self in stack else []
        tint = self.styles.background
        segments = self._behind[y] if y < len(self._behind) else ()
        dimmed = Strip([Segment(text, _tinted(style, tint)) for text, style, _ in segments])
        return dimmed.simplify().adjust_cell_length(self.size.width)

    def _paint_once_laid_out(self) -> None:
        if self._opening and self._layout_required:
            self.call_after_refresh(self._paint_once_laid_out)
        else:
            self._opening = False
            self._compositor_refresh()

    def _compositor_refresh(self) -> None:
        """A new screen is laid out three or four times, and Textual would paint all of it after each."""
        if self._opening:
            self._dirty_widgets.clear()
        else:
            super()._compositor_refresh()


@functools.lru_cache(1024)
def _tinted(style: Style | None, tint: Color) -> Style | None:
    [segment] = BackgroundScreen.process_segments([Segment("", style)], tint)
    return segment.style
