"""A recording as a regression test."""

from __future__ import annotations

import os
import tempfile
from contextlib import closing
from pathlib import Path

from .analysis.divergence import divergence
from .analysis.report import run_report
from .debugger.session import Changes, Pace
from .debugger.workspace import Workspace
from .runs.plan import Policy
from .runs.span_text import error_text
from .wire.protocol import Json


def assert_replays(recording: str | os.PathLike[str], target: str | os.PathLike[str] | None = None) -> Json:
    """Replay a .crewrun file against today's source, with no key and no live call.

    Raises AssertionError, with the difference, unless the crew does just what it did. Returns what
    `crewtui replay --json` prints. The project's journal is not touched.
    """
    __tracebackhide__ = True
    with tempfile.TemporaryDirectory() as folder, closing(Workspace(Path(folder))) as workspace:
        recorded = workspace.find_run(Path(recording).absolute())
        found = None if target is None else workspace.find_target(str(target))
        with workspace.session(recorded.plan.target, Policy(offline=True, unattended=True)) as session:
            state = session.start_replay(recorded, Changes(), Pace(), target=found).wait().state
        if state.error or state.run is None:
            raise AssertionError(error_text(state.error, frames=True) if state.error else "the crew did not run")
        if difference := divergence(state, recorded):
            raise AssertionError(str(difference))
        return run_report(state.run)
