"""Every use of Textual's private names. Check these when upgrading it; tests/screen fails if one is gone."""

from __future__ import annotations

from rich.console import RenderableType
from textual.app import App
from textual.screen import ModalScreen, Screen
from textual.scroll_view import ScrollView
from textual.strip import Strip


def drawn_lines(screen: Screen[object]) -> list[Strip]:
    """All that a screen shows."""
    return screen._compositor.render_strips()


def update_scrollbars(widget: ScrollView) -> None:
    """Update the scrollbars without laying the screen out again."""
    widget._scroll_update(widget.virtual_size)


class HoldablePaint(ModalScreen[None]):
    """A modal screen that isn't painted while `holds_paint` is set."""

    holds_paint = False

    @property
    def awaits_layout(self) -> bool:
        return self._layout_required

    def release_paint(self) -> None:
        self.holds_paint = False
        self._compositor_refresh()

    def _compositor_refresh(self) -> None:
        if self.holds_paint:
            self._dirty_widgets.clear()
        else:
            super()._compositor_refresh()


class OwnCrashReport(App[None]):
    """An app that prints `crash_report` in place of Textual's traceback."""

    def crash_report(self) -> RenderableType:
        raise NotImplementedError

    def _fatal_error(self) -> None:
        self._exit_renderables.append(self.crash_report())
        self._close_messages_no_wait()
