"""Setting and managing breakpoints."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.widgets import Input

from ...analysis import words
from ...debugger.breakpoints import Breakpoint, Breakpoints
from ...runs.errors import DebuggerError
from ...runs.run import TaskEntry
from ..dialogs.picker import Choice, Picker
from ..document import paragraph
from ..view import AgentEntry, MethodEntry

if TYPE_CHECKING:
    from ..app import CrewApp

_EXAMPLES = (
    'task:write · agent:Poet · delegation · error · model if tokens > 8000\ntool:search after if "502" in result'
)


def toggle(app: CrewApp) -> None:
    chosen, breakpoints = app.view.chosen, app.session.breakpoints
    if isinstance(chosen, TaskEntry):
        breakpoints.toggle("task", chosen.name, chosen.number)
    elif isinstance(chosen, AgentEntry):
        breakpoints.toggle("agent", chosen.role)
    elif chosen:
        kind = "flow" if isinstance(chosen, MethodEntry) else chosen.kind
        breakpoints.toggle(kind, chosen.name)
        state = "set" if breakpoints.on(kind, chosen.name) else "removed"
        app.remark = f"Breakpoint {Breakpoint(kind, chosen.name)} is {state}.", "muted"


def manage(app: CrewApp) -> None:
    app.push_screen(BreakpointsDialog(app.session.breakpoints))


class BreakpointsDialog(Picker):
    BINDINGS = [Binding("delete,ctrl+d", "remove", show=False, priority=True)]

    def __init__(self, breakpoints: Breakpoints) -> None:
        self._breakpoints = breakpoints
        keys = "enter adds, or switches on and off · del removes · esc closes"
        hint = "KIND[:NAME] [after] [if EXPR]"
        super().__init__(
            "Breakpoints", [paragraph(_EXAMPLES, "muted")], self._listed(), typed=str, placeholder=hint, keys=keys
        )

    def on_input_changed(self, event: Input.Changed) -> None:
        try:
            if event.value.strip():
                Breakpoint.parse(event.value)
            self.complain("")
        except DebuggerError as error:
            self.complain(str(error))

    def submit(self, text: str) -> None:
        assert self.input
        if not text.strip():
            self._change(self._breakpoints.switch)
            return
        try:
            self._breakpoints.add(text)
        except DebuggerError as error:
            self.complain(str(error))
        else:
            self.input.value = ""
            self.offer(listed := self._listed(), len(listed) - 1)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "remove" or not (self.input and self.input.value)

    def action_remove(self) -> None:
        self._change(self._breakpoints.remove)

    def _change(self, change: Callable[[Breakpoint], None]) -> None:
        if self.rows.current:
            self.crew_app.attempt(change, self.rows.current.subject)
            self.offer(self._listed())

    def _listed(self) -> list[Choice]:
        return [
            Choice(
                [("● ", "bad") if each.enabled else ("○ ", "faint"), (str(each), "" if each.enabled else "faint")],
                right=[(words.count(each.hits, "hit") if each.enabled else "off", "muted")],
                subject=each,
            )
            for each in self._breakpoints
        ]
