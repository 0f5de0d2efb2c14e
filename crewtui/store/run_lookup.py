"""Finding the run that the user means: an id, `last`, or an exported file."""

from __future__ import annotations

import os
from pathlib import Path

from ..runs.errors import DebuggerError
from ..runs.plan import Target
from ..runs.run import Run
from ..wire.home import state_folder
from .journal import Journal
from .recorded_runs import file_names

RunReference = str | int | os.PathLike[str]


def project_journal(create: bool = True) -> Journal:
    """The project's journal. If there is nothing for it and `create` is false, an empty one in memory."""
    folder = state_folder()
    return Journal(folder if create or (folder / "journal.db").exists() or file_names(folder) else None)


def find_run(reference: RunReference, journal: Journal) -> Run:
    text = str(reference)
    if text == "last":
        newest = journal.runs(limit=1, samples=False)
        if not newest and (batch := journal.runs(limit=1)):
            raise DebuggerError(f"the only runs here are those of suites. Name one by its id, such as {batch[0].id}.")
        if not newest:
            raise DebuggerError("there are no runs here yet. `crewtui run` or `crewtui open` records one.")
        return journal.load(newest[0].id)
    if text.isdecimal() and len(text) < 18:
        return journal.load(int(text))
    if not Path(text).exists():
        raise DebuggerError(f"{text} is neither a run's id, nor `last`, nor an exported file.")
    from .recording_reader import read_recording

    return read_recording(Path(text))


def unfinished_run(journal: Journal, target: Target) -> Run | None:
    """The target's newest run, if a crash or a kill cut it short."""
    for summary in journal.runs(limit=50, samples=False):
        if (summary.plan.target.folder, summary.plan.target.path) == (target.folder, target.path):
            run = journal.load(summary.id) if summary.status == "interrupted" else None
            return None if run is None or run.imported else run
    return None
