"""The grid of a suite, and turning the open run into a case."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...analysis import words
from ...analysis.findings import findings
from ...debugger.suites.cases import default_file
from ...debugger.suites.last_time import SuiteMemory, latest_file
from ...debugger.suites.new_case import add_case
from ...debugger.suites.programs import project_of
from ...debugger.suites.suite import Suite, SuiteOptions
from ...runs.errors import DebuggerError
from ...runs.plan import ToolPolicy
from ...runs.result import final_result, run_inputs
from ..dialogs.picker import Picker
from ..dialogs.suite_grid import SuiteGrid
from ..document import Block, paragraph
from .moving import open_run

if TYPE_CHECKING:
    from ..app import CrewApp


def show_grid(app: CrewApp, run: bool = False, tools: ToolPolicy | None = None) -> None:
    """It shows what came of the last time, with those models. Nothing is spent until the user asks."""
    session, path = app.session, _cases_file(app)
    if not path.is_file():
        raise DebuggerError(f"there is no {path.name} here yet. {app.key_for('case')} makes this run its first case.")
    assert session.journal.folder
    last = SuiteMemory(session.journal.folder, path).read()
    is_own = session.target.kind != "entry" and Path(session.target.folder) == project_of(path)
    options = SuiteOptions(models=last.models, repeats=last.repeats, fallback=session.target if is_own else None)
    suite = Suite(session.journal, path, options, replace(session.policy, tools=tools), findings)
    if not run:
        suite.recall()

    app.push_screen(SuiteGrid(suite, run, partial(show_grid, app, True), partial(open_run, app)))


def new_case(app: CrewApp) -> None:
    run, path = app.view.run, _cases_file(app)
    assert run

    def add(expect: str) -> None:
        left_out = add_case(app.session.journal, run, path, None, [expect]).left_out
        secrets = f", without the secrets in {', '.join(left_out)}" if left_out else ""
        app.remark = f"Added the case to {path.name}{secrets}. {app.key_for('suite')} shows the grid.", "good"

    inputs = ", ".join(f"{name}={value}" for name, value in run_inputs(run).items())
    facts = {"inputs  ": inputs or "none", "result  ": final_result(run)["raw"] or "none"}
    blocks = [Block([(label, "muted"), (words.preview(text, 200), "")]) for label, text in facts.items()]
    blocks.append(paragraph("\nWhat must be true of a good result? With nothing, the run need only finish."))
    hint, keys = "'refund' in result      or      judge: It is polite.", "enter adds it · esc cancels"
    app.push_screen(Picker(f"Make run {run.id} a case in {path.name}", blocks, typed=add, placeholder=hint, keys=keys))


def _cases_file(app: CrewApp) -> Path:
    folder, beside_crew = app.session.journal.folder, default_file(Path(app.session.target.folder))
    here = default_file(Path.cwd())
    return (folder and latest_file(folder)) or (here if here.is_file() and not beside_crew.is_file() else beside_crew)
