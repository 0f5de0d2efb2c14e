"""The frame that all dialogs share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from ...analysis.words import inert, preview
from .backdrop import Backdrop

if TYPE_CHECKING:
    from ..app import CrewApp


class Dialog(Backdrop):
    BINDINGS = [
        Binding("escape", "close", show=False, priority=True),  # so that the next key reaches the screen below
        Binding("ctrl+c", "app.interrupt", show=False),
        Binding("ctrl+z", "app.suspend_process", show=False),
    ]

    def __init__(self, title: str, keys: str, large: bool = False) -> None:
        super().__init__()
        self.frame = Vertical(id="frame", classes="large" if large else "")
        self.frame.border_title, self.frame.border_subtitle = Content(preview(title)), Content(keys)
        self.problem = Static(id="problem", markup=False)
        self.problem.display = False

    @property
    def crew_app(self) -> CrewApp:
        return cast("CrewApp", self.app)

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.body()

    def complain(self, message: str) -> None:
        self.problem.update(inert(message))
        self.problem.display = bool(message)

    def action_close(self) -> None:
        if self.is_active:  # a second key may be on its way already
            self.dismiss()
            self.crew_app.call_later(self.crew_app.sync)
