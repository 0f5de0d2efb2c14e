"""Trying a task several times, with the outputs side by side."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Static

from ...analysis.samples import pass_rates, sample_figures
from ...analysis.words import inert
from ...debugger.sampling import Attempt, Sampling
from ...runs.errors import DebuggerError
from ...runs.plan import ToolPolicy
from ...runs.run import Run, TaskEntry
from ..dialogs.base import Dialog
from ..dialogs.batch_question import batch_question
from ..dialogs.form import FormDialog
from ..document import GAP, Block, paragraph, rendered
from ..text_view import TextView
from .moving import ending_calls

if TYPE_CHECKING:
    from ..app import CrewApp

_COLUMN = 30


def sample(app: CrewApp) -> None:
    assert app.view.run and app.view.task
    app.push_screen(SampleForm(app.view.run, app.view.task))


class SampleForm(FormDialog):
    def __init__(self, run: Run, task: TaskEntry) -> None:
        fields = {
            "Tries for each model": Input("3"),
            "Models, with spaces between": Input(placeholder="the crew's own"),
            "A good result satisfies": Input(placeholder="'refund' in result and len(result) < 300"),
        }
        super().__init__(f"Sample {task.label}", fields)
        self._run, self._entry = run, task

    def start(self, values: list[str]) -> Dialog:
        count, models, expect = values
        number = int(count) if count.isdecimal() and len(count) < 9 else 0
        named = models.replace(",", " ").split()
        return SamplesDialog(self.crew_app.session.sample(self._run, self._entry, number, named, expect or None))


class SamplesDialog(Dialog):
    AUTO_FOCUS = "TextView"
    BINDINGS = [
        Binding("left,h", "turn(-1)", show=False, priority=True),
        Binding("right,l,tab", "turn(1)", show=False, priority=True),
        Binding("enter,a", "adopt", show=False),
    ]

    def __init__(self, sampling: Sampling) -> None:
        super().__init__(f"Samples of {sampling.task.label}", "←→ choose · enter adopts it · esc closes", large=True)
        self.sampling = sampling
        self._columns = [TextView([paragraph("waiting…", "faint")]) for _ in sampling.attempts]
        self._rates, self._chosen = Static(markup=False), 0
        self._shown: set[int] = set()

    def body(self) -> Iterable[Widget]:
        yield from [Horizontal(*self._columns, classes="fill"), self._rates]

    def on_mount(self) -> None:
        for number, column in enumerate(self._columns, 1):
            column.border_title = str(number)
        self.action_turn(0)
        self._show_ended()
        self.run_worker(self._take_samples, thread=True)

    def on_unmount(self) -> None:
        self.sampling.cancel()

    def action_turn(self, step: int) -> None:
        self._chosen = (self._position() + step) % len(self._columns)
        fitting = max((self.app.size.width - 8) // _COLUMN, 1)
        for index, column in enumerate(self._columns):
            column.display = index // fitting == self._chosen // fitting
        self.set_focus(self._columns[self._chosen])

    def action_adopt(self) -> None:
        app, attempt = self.crew_app, self.sampling.attempts[self._position()]
        if attempt.raw is not None and self.is_active:
            self.action_close()
            app.attempt(
                ending_calls, app, "Adopt it", partial(app.session.supply, self.sampling.task.place, attempt.raw)
            )

    def _position(self) -> int:
        return next((index for index, column in enumerate(self._columns) if column is self.focused), self._chosen)

    def _take_samples(self) -> None:
        """This runs on a thread of its own."""
        try:
            for _ in self.sampling.results():
                self.call_later(self._show_ended)
        except DebuggerError as error:
            self.call_later(self._rates.update, inert(str(error)))
        else:
            self.call_later(self._ask_about_tools)

    def _show_ended(self) -> None:
        attempts = self.sampling.attempts
        for index, attempt in enumerate(attempts):
            if attempt.done and index not in self._shown:
                self._shown.add(index)
                self._columns[index].show(_blocks(attempt))
                self._rates.update(inert("\n".join(pass_rates(attempts))))

    def _ask_about_tools(self) -> None:
        app = self.crew_app
        question = next((each.question for each in self.sampling.attempts if each.question), None)
        if question is None or question.about != "tool" or not self.is_active:
            return

        def again(tools: ToolPolicy) -> None:
            app.push_screen(SamplesDialog(self.sampling.again(tools)))

        self.action_close()
        app.push_screen(batch_question(question, "sample", again))


def _blocks(attempt: Attempt) -> list[Block]:
    verdict = {True: [paragraph("✓ passed", "good bold")], False: [paragraph("✗ failed", "bad bold")], None: []}
    blocks = [
        *verdict[attempt.passed],
        paragraph(attempt.model_name or "", "bold"),
        paragraph(sample_figures(attempt), "muted"),
        GAP,
    ]
    return [*blocks, rendered(attempt.raw or "", raw=False), paragraph(attempt.problem, "bad")]
