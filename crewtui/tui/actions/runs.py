"""The tree of runs, and comparing two of them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.widgets import Input

from ...analysis.diff import SAME_RUNS, diff_runs, unchanged_tasks
from ...analysis.run_tree import described_tree, when_and_cost
from ...runs.run import Run
from ..dialogs.picker import Choice, Picker
from ..document import GAP, paragraph
from ..pages import diff_blocks
from .moving import open_run

if TYPE_CHECKING:
    from ..app import CrewApp

MAX_LISTED = 200
_FEW = 12  # runs, whose dialog is only as tall as they are
_LOOKS = {"finished": "good", "failed": "bad"}


def diff(app: CrewApp) -> None:
    _compare(app, app.session.parent_run())


def browse(app: CrewApp) -> None:
    app.push_screen(RunsDialog(app))


def run_choices(app: CrewApp, find: str = "") -> list[Choice]:
    session, open_id = app.session, app.view.run and app.view.run.id

    rows = list(described_tree(session.runs(find, MAX_LISTED)))
    width = max((len(f"{lead}{run.id}") for lead, run, _ in rows), default=0)
    return [
        Choice(
            [
                (lead, "faint"),
                (f"{run.id:<{width - len(lead)}} ", "bold"),
                (f"{run.status:<8} ", _LOOKS.get(run.status, "warn")),
                (f"{when_and_cost(run)} ", "muted"),
                (description, ""),
            ],
            None if run.id == open_id else partial(open_run, app, run.id),
            [("open", "accent")] if run.id == open_id else [],
            run.id,
        )
        for lead, run, description in rows
    ]


class FindRunDialog(Picker):
    def __init__(self, app: CrewApp) -> None:
        hint, keys = "text in a run's inputs, label or result, or a trace id", "enter opens · esc closes"
        super().__init__("Find a run", (), run_choices(app), typed=str, placeholder=hint, keys=keys, large=True)
        self.rows.when_empty = "nothing found"

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value == event.input.value:  # or more has been typed since
            self.offer(run_choices(self.crew_app, event.value), 0)

    def submit(self, text: str) -> None:
        self.pick()


class RunsDialog(Picker):
    BINDINGS = [
        Binding("d,D", "compare", show=False, priority=True),
        Binding("slash", "find", show=False, priority=True),
    ]

    def __init__(self, app: CrewApp) -> None:
        choices = run_choices(app)
        super().__init__(
            "Runs",
            [] if choices else [paragraph("There are no runs yet.", "muted")],
            choices,
            cursor=next((index for index, each in enumerate(choices) if each.act is None), 0),
            keys="enter opens · d compares with the open run · / finds · esc closes",
            large=len(choices) > _FEW,
            wide=len(choices) <= _FEW,
        )

    def action_find(self) -> None:
        app = self.crew_app
        self.action_close()
        app.attempt(lambda: app.push_screen(FindRunDialog(app)))

    def action_compare(self) -> None:
        app, picked = self.crew_app, self.rows.current
        if picked and isinstance(run_id := picked.subject, int) and app.view.run:
            app.attempt(lambda: _compare(app, app.session.load_run(run_id)))


def _compare(app: CrewApp, other: Run) -> None:
    assert app.view.run
    old, new = sorted([other, app.view.run], key=lambda run: run.id)
    diffs = diff_runs(old, new)
    changed, same = [each for each in diffs if each.first], unchanged_tasks(diffs)
    lead = f"The first difference is in {changed[0].name}." if changed else SAME_RUNS
    blocks = [
        paragraph(lead, "bold"),
        *([paragraph(f"Unchanged: {same}", "muted")] if same else []),
    ]
    blocks += [block for each in changed[:50] for block in (GAP, *diff_blocks(each))]
    if changed[50:]:
        blocks += [
            GAP,
            paragraph(f"{len(changed) - 50} more tasks differ. `crewtui diff {old.id} {new.id}` lists all.", "muted"),
        ]
    app.view.has_compared = True
    app.push_screen(Picker(f"Diff: run {old.id} → run {new.id}", blocks, keys="↑↓ scroll · esc closes", large=True))
