"""A dialog with a few labelled lines to fill in, which then starts something."""

from __future__ import annotations

from collections.abc import Iterable

from textual.widget import Widget
from textual.widgets import Input, Static

from ...runs.errors import DebuggerError
from .base import Dialog


class FormDialog(Dialog):
    AUTO_FOCUS = "Input"

    def __init__(self, title: str, fields: dict[str, Input], note: str = "") -> None:
        super().__init__(title, "enter starts · tab moves · esc cancels")
        self._fields, self._note = fields, note
        self.frame.styles.padding = (0, 1, 1, 1)

    def start(self, values: list[str]) -> Dialog:
        """Returns the dialog that takes its place, or raises DebuggerError to have the form corrected."""
        raise NotImplementedError

    def body(self) -> Iterable[Widget]:
        for label, field in self._fields.items():
            field.cursor_blink, field.styles.margin = False, 0
            yield from [Static(label), field]
        if self._note:
            yield Static(self._note, markup=False)
        yield self.problem

    def on_input_submitted(self) -> None:
        try:
            started = self.start([field.value.strip() for field in self._fields.values()])
        except DebuggerError as error:
            self.complain(str(error))
            return
        if self.is_active:
            self.action_close()
            self.crew_app.push_screen(started)
