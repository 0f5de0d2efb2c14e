"""The tree of runs, and comparing two of them."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from textual.binding import Binding

from ...analysis.diff import SAME_RUNS, diff_runs, unchanged_tasks
from ...analysis.run_tree import describe, run_tree
from ...runs.run import Run
from ..dialogs.picker import Choice, Picker
from ..document import GAP, paragraph
from ..pages import diff_blocks
from .moving import ending_calls

if TYPE_CHECKING:
    from ..app import CrewApp

MAX_LISTED = 500
_LOOKS = {"finished": "good", "failed": "bad"}


def diff(app: CrewApp) -> None:
    _compare(app, app.session.parent_run())


def browse(app: CrewApp) -> None:
    app.push_screen(RunsDialog(app))


class RunsDialog(Picker):
    BINDINGS = [Binding("d,D", "compare", show=False, priority=True)]

    def __init__(self, app: CrewApp) -> None:
        session, open_id = app.session, app.view.run and app.view.run.id

        def open_run(run_id: int) -> None:
            ending_calls(app, "Open it", lambda: session.view(session.load_run(run_id)))

        choices = [
            Choice(
                [
                    (lead, "faint"),
                    (f"{run.id:<3} ", "bold"),
                    (f"{run.status:<11} ", _LOOKS.get(run.status, "warn")),
                    (describe(run), ""),
                ],
                None if run.id == open_id else partial(open_run, run.id),
                [("open", "accent")] if run.id == open_id else [],
                run.id,
            )
            for lead, run in run_tree(session.runs(limit=MAX_LISTED))
        ]
        cursor = next((index for index, each in enumerate(choices) if each.subject == open_id), 0)
        blocks = [] if choices else [paragraph("There are no runs yet.", "muted")]
        super().__init__(
            "Runs",
            blocks,
            choices,
            cursor=cursor,
            keys="enter opens · d compares with the open run · esc closes",
            large=True,
        )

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
