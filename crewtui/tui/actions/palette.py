"""The command palette. Textual's own raises on a page key over no matches, and on a quick second enter."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from textual.fuzzy import Matcher
from textual.widgets import Input

from ..dialogs.picker import Choice, Picker, choice
from ..key_bindings import ACTIONS

if TYPE_CHECKING:
    from ..app import CrewApp


def show(app: CrewApp) -> None:
    working = [name for name, action in ACTIONS.items() if action.works(app.view) and name != "palette"]
    commands = [choice(ACTIONS[name].title, partial(app.perform, name), app.key_for(name)) for name in working]
    commands += [
        choice(f"Theme: {name}", partial(setattr, app, "theme", name)) for name in sorted(app.available_themes)
    ]
    app.push_screen(CommandPalette(commands))


class CommandPalette(Picker):
    def __init__(self, commands: list[Choice]) -> None:
        super().__init__("Commands", (), commands, typed=str, placeholder="type to search", large=True)
        self._commands = commands
        self.rows.when_empty = "no command matches"

    def on_input_changed(self, event: Input.Changed) -> None:
        query = event.value.strip()
        scores = [Matcher(query).match(command.left[0][0]) if query else 1 for command in self._commands]
        ranked = sorted(zip(scores, self._commands, strict=True), key=lambda pair: -pair[0])
        self.offer([command for score, command in ranked if score], 0)

    def submit(self, text: str) -> None:
        self.pick()
