"""Recordings and the project: exporting a run without its secrets, and bringing one in to be replayed."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from pathlib import Path

from ..launch.environments import environment
from ..launch.program_files import entry_file, lies_inside
from ..launch.recorded_pythons import recorded_python
from ..launch.targets import require_runnable
from ..runs.errors import DebuggerError
from ..runs.hashing import FOLDER_MARK, with_folder_moved
from ..runs.plan import Target
from ..runs.run import Run
from ..store.journal import Journal, journal_of
from ..wire.secrets import Secrets, with_bare_marks
from .run_secrets import recall_sealed


def scrubber(run: Run) -> Secrets:
    """Hides the secrets that are known today. Those known at the time of the run are hidden already."""
    secrets = Secrets(environment(run.plan.target) if Path(run.plan.target.folder).is_dir() else os.environ)
    recall_sealed(secrets, journal_of(run), run)
    given = [run.plan.inputs, run.plan.target.argv, run.plan.target.entry and run.plan.target.entry.get("arguments")]
    secrets.learn([*given, *(crew.request["inputs"] for crew in run.crews)])
    return secrets


def bring_in(run: Run, journal: Journal, target: Target | None, apart: bool = False) -> Run:
    """Copy a recording into the project's journal, to be replayed. It may not choose code outside this directory.

    A run that is there already is used again, so that its tree remembers what its replays have sent. With `apart`,
    for a replay that can send nothing, the recording is judged by itself.
    """
    source = journal_of(run)
    if source is journal:
        return run
    recorded = run.plan.target
    if recorded.kind == "entry":
        require_runnable(recorded)
    if target is None:
        recorded = replace(recorded, python=recorded_python() if recorded.kind == "entry" else None)
        choices = [replace(recorded, folder=os.path.normpath(Path.cwd() / folder)) for folder in (recorded.folder, ".")]
        target = next(filter(_lies_here, choices), None)
    if target is None:
        where = os.path.normpath(Path(run.plan.target.folder, run.plan.target.path))
        raise DebuggerError(f"the recording is of {where}, which is not in this directory. Name it with --target.")
    for known in map(journal.load, [] if apart else journal.created_at(run.created)):
        same_crew = (known.plan.target.folder, known.plan.target.path) == (target.folder, target.path)
        if same_crew and known.status != "running" and _contents(known) == _contents(run):
            return known
    moved = replace(run, plan=replace(run.plan, target=target))
    return journal.adopt(moved, source.span_rows(run.id), source.values.of_run(run.id), source.notes_to_export(run))


def _contents(run: Run) -> list[tuple[str, str]]:
    outcomes = ((span.detail.key, json.dumps([span.result, span.error])) for span in run.spans)
    return [(key, with_bare_marks(with_folder_moved(text, run.folder, FOLDER_MARK))) for key, text in outcomes]


def _lies_here(target: Target) -> bool:
    file = entry_file(target)
    return bool(file and lies_inside(file, Path.cwd()) and lies_inside(Path(target.folder), Path.cwd()))
