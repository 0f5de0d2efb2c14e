"""A recording as a regression test."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from .analysis.diff import Difference, changes_as_text, regression
from .analysis.report import run_report
from .debugger.forks import Changes
from .debugger.session import Session
from .debugger.stepping import Pace
from .launch.targets import find_target
from .runs.plan import Policy
from .runs.span_text import error_text
from .store.journal import Journal
from .store.recording_reader import read_recording
from .wire.protocol import Json


def assert_replays(recording: str | os.PathLike[str], target: str | os.PathLike[str] | None = None) -> Json:
    """Replay a .crewrun file against today's source, with no key and no live call.

    Raises AssertionError, with the difference, unless the crew does just what it did. Returns what
    `crewtui replay --json` prints. The project's journal is not touched.
    """
    __tracebackhide__ = True
    recorded = read_recording(Path(recording))
    found = None if target is None else find_target(str(target))
    with tempfile.TemporaryDirectory() as folder:
        journal = Journal(Path(folder))
        try:
            with Session(journal, recorded.plan.target, Policy(offline=True, unattended=True)) as session:
                question = session.start_replay(recorded, Changes(), Pace(), target=found).wait().question
            run, error = session.run, session.refusal or (session.run and session.run.error)
            if question:
                span, record = question.span, question.record
                shown = changes_as_text(*Difference("input", record, span).texts()) if record else ""
                where = f"{span.task.label}: " if span.task else ""
                raise AssertionError(f"{where}{span.label} can't be replayed: {question.text}\n{shown}".strip())
            if error or run is None:
                raise AssertionError(error_text(error, frames=True) if error else "the crew did not run")
            if difference := regression(recorded, run):
                raise AssertionError(difference)
            return run_report(run)
        finally:
            journal.close()
