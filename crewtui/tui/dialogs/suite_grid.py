"""A suite as a grid of cases and models, above what came of the chosen cell."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import cast

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.strip import Strip
from textual.widget import Widget

from ...analysis import words
from ...analysis.suite_report import OWN_MODEL, cell, grid, model_figures, summary, trial_name
from ...debugger.suites.cases import Case
from ...debugger.suites.suite import Suite
from ...debugger.suites.trials import Trial
from ...runs.errors import DebuggerError
from ...runs.plan import ToolPolicy
from ..document import GAP, Block, heading, paragraph, rendered
from ..paint import Piece, shortened
from ..text_view import TextView
from ..widgets import Painted, Row, RowList, at_once
from .base import Dialog
from .batch_question import batch_question

_LOOKS = {"green": "good", "red": "bad", "yellow": "warn", "dim": "faint"}
_WIDEST_NAME, _NARROWEST_COLUMN, _WIDEST_COLUMN = 40, 14, 28


class Cells(RowList[Case]):
    BINDINGS = at_once({"left,h": "turn(-1)", "right,l": "turn(1)"})

    def __init__(self, suite: Suite) -> None:
        super().__init__()
        self.column, self._grid = 0, grid(suite)
        self.titles = [words.preview(model or OWN_MODEL) for model in suite.models]
        self._longest_name = max(cell_len(words.preview(name)) for name in ["passed", *(c.name for c in self._grid)])
        self._column_width = min(max(_NARROWEST_COLUMN, *(cell_len(each) + 3 for each in self.titles)), _WIDEST_COLUMN)
        self.items = list(self._grid)

    @property
    def chosen(self) -> Trial:
        """Of a cell's repeats, the first that did not pass."""
        repeats = self._grid[self.items[self.cursor]][self.column]
        return next((trial for trial in repeats if trial.outcome and not trial.passed), repeats[0])

    def laid_out(self, name: Piece, cells: Sequence[Piece]) -> list[Piece]:
        """One line of the grid, with as many columns as fit around the chosen one."""
        name_width, shown = self._layout()
        pieces = [(_padded(name[0], name_width), name[1])]
        for text, look in (cells[index] for index in shown):
            label = f" {shortened(text, self._column_width - 3)} "
            pieces += [(label, look), (" " * (self._column_width - cell_len(label)), "")]
        return pieces

    def header(self) -> list[Piece]:
        is_whole = len(self._layout()[1]) == len(self.titles)
        corner = "" if is_whole else f"← {self.column + 1} of {len(self.titles)} →"
        return self.laid_out((corner, "muted"), [(title, "bold") for title in self.titles])

    def row(self, item: Case) -> Row:
        cells = [(text, _LOOKS[style]) for text, style in map(cell, self._grid[item])]
        if item is self.current:
            cells[self.column] = cells[self.column][0], f"{cells[self.column][1]} bold reverse"
        return self.laid_out((item.name, ""), cells), []

    def moved(self) -> None:
        cast(SuiteGrid, self.screen).redraw()

    def action_turn(self, step: int) -> None:
        self.column = max(min(self.column + step, len(self.titles) - 1), 0)
        self.moved()

    def action_choose(self) -> None:
        cast(SuiteGrid, self.screen).open_chosen()

    def on_click(self, event: events.Click) -> None:
        (name_width, shown), offset = self._layout(), event.get_content_offset(self)
        if offset and 0 <= (position := (offset.x - name_width) // self._column_width) < len(shown):
            self.column = shown[position]

    def _layout(self) -> tuple[int, range]:
        room = max(self.width - self._column_width * len(self.titles), self.width // 3)
        name_width = min(self._longest_name + 2, _WIDEST_NAME, room)
        if (fitting := max((self.width - name_width) // self._column_width, 1)) < len(self.titles):
            name_width = max(name_width, _NARROWEST_COLUMN)  # for the header to say which is chosen
        first = self.column // fitting * fitting
        return name_width, range(first, min(first + fitting, len(self.titles)))


class Lines(Painted):
    def __init__(self, count: int, lines: Callable[[], list[list[Piece]]]) -> None:
        super().__init__()
        self._lines, self.styles.height = lines, count

    def draw_line(self, y: int, base: Style) -> Strip:
        return self.palette.line(self._lines()[y], [], self.size.width, base)


class SuiteGrid(Dialog):
    AUTO_FOCUS = "Cells"
    BINDINGS = [Binding("r", "run", show=False)]

    def __init__(
        self, suite: Suite, run: bool, reopen: Callable[[ToolPolicy | None], object], open_run: Callable[[int], object]
    ) -> None:
        """With `run`, the cases start at once. `reopen` reads the file again and runs it, in a new grid."""
        super().__init__(
            suite.file.name, "enter opens the run · r runs the cases · tab scrolls · esc closes", large=True
        )
        self.suite, self.cells, self.is_testing = suite, Cells(suite), run
        self._reopen, self._open_run = reopen, open_run
        self._totals: list[tuple[str, list[str]]] = []
        self._status = ""
        self._head = Lines(1, lambda: [self.cells.header()])
        self._foot = Lines(5, self._foot_lines)
        self._detail = TextView()
        self._detail.add_class("fill")
        self.cells.styles.margin, self._head.styles.margin = 0, (1, 0, 0, 0)
        self._count()

    def body(self) -> Iterable[Widget]:
        yield from [self._head, self.cells, self._foot, self.problem, self._detail]

    def on_mount(self) -> None:
        failing = (index for index, trial in enumerate(self.suite.trials) if trial.outcome and not trial.passed)
        first = self.suite.trials[next(failing, 0)]
        self.cells.column = self.suite.models.index(first.model)
        self.on_resize()
        self.cells.show(self.cells.items, self.cells.items.index(first.case))
        self.redraw()
        if self.is_testing:
            self.run_worker(self._test, thread=True)

    def on_resize(self) -> None:
        self.cells.styles.height = max(min(len(self.cells.items), self.app.size.height * 9 // 20 - 4), 1)

    def on_unmount(self) -> None:
        self.suite.cancel()

    def redraw(self) -> None:
        for widget in (self._head, self.cells, self._foot):
            widget.repaint()
        if (blocks := _blocks(self.cells.chosen, self.suite, self.is_testing)) != self._detail.blocks:
            self._detail.show(blocks)

    def open_chosen(self) -> None:
        outcome = self.cells.chosen.outcome
        if self.is_testing:
            self.complain("The cases are still running. Wait for them, or press esc to stop them.")
        elif outcome and outcome.run_id and self.is_active:
            self.action_close()
            self.crew_app.attempt(self._open_run, outcome.run_id)

    def action_run(self, tools: ToolPolicy | None = None) -> None:
        if self.is_active and not self.is_testing:
            self.action_close()
            self.crew_app.attempt(self._reopen, tools)

    def _test(self) -> None:
        """This runs on a thread of its own."""
        problem = ""
        try:
            self.suite.run(lambda trial: self.call_later(self._progressed))
        except DebuggerError as error:
            problem = str(error)
        self.call_later(self._ended, problem)

    def _progressed(self) -> None:
        self._count()
        self.redraw()

    def _ended(self, problem: str) -> None:
        self.is_testing = False
        self.complain(problem)
        self._progressed()
        asking = (trial.question for trial in self.suite.trials)
        if (question := next((each for each in asking if each and each.about == "tool"), None)) and self.is_active:
            self.crew_app.push_screen(batch_question(question, "case", self._answered))

    def _answered(self, tools: ToolPolicy) -> None:
        self.call_later(self.action_run, tools)

    def _count(self) -> None:
        trials = self.suite.trials
        done = sum(trial.outcome is not None for trial in trials)
        self._totals = list(model_figures(self.suite).items())
        self._status = f"running: {done} of {len(trials)}" if self.is_testing else summary(self.suite)

    def _foot_lines(self) -> list[list[Piece]]:
        totals = [self.cells.laid_out((name, "muted"), [(text, "") for text in texts]) for name, texts in self._totals]
        return [[("─" * self.cells.width, "faint")], *totals, [(self._status, "muted")]]


def _padded(text: str, width: int) -> str:
    return set_cell_size(shortened(words.preview(text), width - 1), width)


def _blocks(trial: Trial, suite: Suite, is_testing: bool) -> list[Block]:
    outcome = trial.outcome
    title = heading(trial_name(trial, suite), f"run {outcome.run_id}" if outcome and outcome.run_id else "")
    if outcome is None:
        waiting = paragraph("waiting…" if is_testing else "It has not been run. Press r.", "faint")
        return [title, *(paragraph(f"· {each.text}", "muted") for each in trial.case.expect), waiting]
    blocks = [title]
    for check in sorted(outcome.checks, key=lambda check: check.passed):
        blocks.append(Block([("✓ ", "good") if check.passed else ("✗ ", "bad"), (check.expectation, "")]))
        blocks += [paragraph(words.preview(check.detail, 600), "muted", indent=2)] if check.detail else []
    blocks += [paragraph(outcome.problem, "warn" if outcome.stopped else "bad")] if outcome.problem else []
    return [*blocks, *([GAP, rendered(outcome.raw, raw=False)] if outcome.raw else [])]
