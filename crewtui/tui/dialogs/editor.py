"""Editing a form in place. What was typed stays until it has been accepted."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Static, TextArea

from ...analysis.words import inert
from ...debugger.edit_forms import Form
from ...runs.errors import DebuggerError
from ..terminal import edit_text
from .base import Dialog

MAX_IN_PLACE = 100_000  # characters; TextArea stalls on more


class Editor(Dialog):
    BINDINGS = [
        Binding("ctrl+s", "apply", show=False),
        Binding("ctrl+o", "outside", show=False, priority=True),
    ]

    def __init__(
        self, form: Form, apply: Callable[[object], object], forks: bool, must_change: bool, at_end: bool = False
    ) -> None:
        super().__init__(form.title, "ctrl+s applies · ctrl+o opens $EDITOR · esc cancels", large=True)
        self._form, self._apply, self._must_change = form, apply, must_change
        self._hint = form.hint + (" This is in the past, so it starts a new run." if forks else "")
        self.area = TextArea(classes="fill", highlight_cursor_line=False)
        self.area.cursor_blink = False
        self._at_end = at_end
        self._warned_of: str | None = None
        self._load(form.text)

    @property
    def text(self) -> str:
        """Control characters are shown as symbols, so text that wasn't changed is taken from the original."""
        return self._loaded if self.area.text == self._shown else self.area.text

    def body(self) -> Iterable[Widget]:
        yield from [Static(self._hint, markup=False), self.area, self.problem]

    def on_mount(self) -> None:
        self.set_focus(self.area)
        if self._at_end:
            self.area.move_cursor(self.area.document.end)

    def action_apply(self) -> None:
        if not self.is_active:
            return
        try:
            if self.text != self._form.text or not self._must_change:
                self._apply(self._form.read(self.text))
        except DebuggerError as error:
            self.complain(str(error))
        else:
            super().action_close()

    def action_outside(self) -> None:
        try:
            edited = edit_text(self.crew_app, self.text)
        except DebuggerError as error:
            self.complain(str(error))
        else:
            self._load(edited)

    def action_close(self) -> None:
        if self.text in (self._form.text, self._warned_of):
            super().action_close()
        else:
            self._warned_of = self.text
            self.complain("Press esc again to throw your changes away, or ctrl+s to apply them.")

    def _load(self, text: str) -> None:
        too_long = len(text) > MAX_IN_PLACE
        self.area.read_only = too_long
        self.area.text = (
            f"{len(text):,} characters are too many to edit here. Press ctrl+o." if too_long else inert(text)
        )
        self._loaded, self._shown = text, self.area.text
