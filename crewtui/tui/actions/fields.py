"""Editing an agent's or a task's text in its file, and undoing that."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from ...analysis import words
from ...debugger.edit_forms import Form
from ...debugger.field_edits import Field
from ...runs.errors import DebuggerError
from ..dialogs.editor import Editor
from ..dialogs.picker import Choice, Picker
from ..document import paragraph
from ..view import AgentEntry, MethodEntry
from .moving import ending_calls

if TYPE_CHECKING:
    from ..app import CrewApp


def pick(app: CrewApp) -> None:
    view, chosen = app.view, app.view.chosen
    if view.run is None or chosen is None or isinstance(chosen, MethodEntry):
        raise DebuggerError("the crew has not loaded.")
    fields = app.session.field_edits.fields(view.run, chosen.role if isinstance(chosen, AgentEntry) else chosen)
    at_cursor = app.main.inspector.section_title.replace(" ", "_").replace("task", "description")
    cursor = next((index for index, each in enumerate(fields) if each.key == at_cursor), 0)
    app.push_screen(FieldPicker(fields, [_choice(app, each) for each in fields], cursor))


def undo(app: CrewApp) -> None:
    def put_back() -> None:
        field = app.session.field_edits.made[-1].field
        app.session.undo_field_edit()
        app.remark = f"Put {field} back, at {field.place}.", "accent"

    ending_calls(app, "Undo it", put_back)


class FieldPicker(Picker):
    def __init__(self, fields: list[Field], choices: list[Choice], cursor: int) -> None:
        owners = " and ".join(dict.fromkeys(field.owner for field in fields))
        blocks = [paragraph(f"The texts of {owners}. An edit is written to the file, and the run reloads.", "muted")]
        super().__init__("Edit a field", blocks, choices, cursor=cursor)

    def pick(self) -> None:
        field = self.rows.current and self.rows.current.subject
        if isinstance(field, Field) and field.obstacle:
            self.complain(f"{field.obstacle[0].upper()}{field.obstacle[1:]}")
        else:
            super().pick()


def _choice(app: CrewApp, field: Field) -> Choice:
    look = "faint" if field.obstacle else "bold"
    left = [
        (f"{field.key.replace('_', ' '):<17}", look),
        (words.preview(field.text), "faint" if field.obstacle else ""),
    ]
    place = "can't be edited" if field.obstacle else field.place.rpartition("/")[2]
    return Choice(left, partial(ending_calls, app, "Edit", partial(_edit, app, field)), [(f" {place}", "muted")], field)


def _edit(app: CrewApp, field: Field) -> None:
    def save(text: object) -> None:
        made = len(app.session.field_edits.made)
        app.session.edit_field(field, str(text))
        if len(app.session.field_edits.made) > made:
            app.remark = f"Saved {field} to {field.place}. {app.key_for('undo')} undoes that.", "accent"

    hints = [f"It is saved to {field.place}, and the run reloads."]
    if field.is_template:
        hints.append("It is an f-string: keep or move its {expressions}, and double other braces.")
    elif field.inputs:
        hints.append(f"Placeholders: {words.preview(' '.join(f'{{{name}}}' for name in field.inputs), 120)}")
    if field.shared_with:
        hints.append(f"It is also the text of {words.preview(', '.join(field.shared_with), 120)}.")
    title = str(field).removeprefix("the ")
    form = Form(f"{title[0].upper()}{title[1:]}", " ".join(hints), field.text, "request", str)
    app.push_screen(Editor(form, save, forks=False, must_change=True, at_end=True))
