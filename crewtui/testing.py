"""Recordings and files of cases as tests."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from .analysis.divergence import divergence
from .analysis.report import run_report
from .debugger.session import Changes, Pace
from .debugger.workspace import Workspace
from .runs.plan import Policy, ToolPolicy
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


def run_cases(
    cases: str | os.PathLike[str] = "cases.yaml",
    *,
    target: str | os.PathLike[str] | None = None,
    models: Sequence[str] = (),
    repeats: int | None = None,
    expect: Sequence[str] = (),
    judge: str | None = None,
    offline: bool = False,
    record: bool = False,
    tools: ToolPolicy | None = None,
    max_cost: float | None = None,
    max_tokens: int | None = None,
) -> Json:
    """Run a file of cases as `crewtui test` does, and return what its --json prints.

    Raises DebuggerError if the file or the crew can't be used.
    """
    from .analysis.findings import findings
    from .analysis.suite_report import suite_report
    from .debugger.suites.suite import Suite, SuiteOptions

    names, expected = ([each] if isinstance(each, str) else each for each in (models, expect))
    given = None if target is None else str(target)
    options = SuiteOptions(given, models=names, repeats=repeats, expect=expected, judge=judge, record=record)
    policy = Policy(offline=offline, tools=tools, max_cost=max_cost, max_tokens=max_tokens)
    with closing(Workspace()) as workspace:
        suite = Suite(workspace.journal, Path(cases), options, policy, findings)
        suite.run()
        return suite_report(suite)
