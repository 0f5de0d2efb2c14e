"""Applying an edit, which starts a new run if it lies in the past."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...debugger import edit_forms
from ...runs.run import Span
from ..dialogs.editor import Editor
from .moving import ending_calls

if TYPE_CHECKING:
    from ..app import CrewApp


def open_form(app: CrewApp, form: edit_forms.Form, span: Span | None, apply: Any, must_change: bool) -> None:
    forks = app.session.forks_to_edit(span, form.what)
    editor = Editor(form, apply, forks, must_change)
    if forks:
        ending_calls(app, "Edit", lambda: app.push_screen(editor))
    else:
        app.push_screen(editor)


def change(app: CrewApp, span: Span | None, what: str, act: Any) -> None:
    if app.session.forks_to_edit(span, what):
        ending_calls(app, "Change it", act)
    else:
        act()
