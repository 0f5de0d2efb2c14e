"""The tests that the pytest plugin collects: one for each case, model and repeat."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from ..analysis.findings import findings
from ..analysis.styled import plain
from ..analysis.suite_report import failure_lines, ways_on
from ..debugger.suites.suite import Suite, SuiteOptions
from ..debugger.suites.trees import recordings_of
from ..debugger.suites.trials import Trial
from ..debugger.workspace import Workspace
from ..runs.errors import DebuggerError
from ..runs.plan import Policy


class CasesFile(pytest.File):
    def collect(self) -> Iterator[CaseTest]:
        option, workspace = self.config.getoption, Workspace()
        self.config.add_cleanup(workspace.close)
        offline = option("--cases-offline") or (recordings_of(self.path).is_dir() and not option("--cases-live"))
        options = SuiteOptions(models=option("--cases-model"))
        try:
            self.suite = Suite(workspace.journal, self.path, options, Policy(offline=offline), findings)
        except DebuggerError as error:
            raise self.CollectError(str(error)) from None
        self.refusal = ""
        for trial in self.suite.trials:
            draw = "-".join(filter(None, [trial.model, str(trial.repeat) * (self.suite.repeats > 1)]))
            yield CaseTest.from_parent(self, name=trial.case.name + f"[{draw}]" * bool(draw), trial=trial)

    def run_with(self, test: CaseTest) -> None:
        """The first test runs all that are selected, side by side. An xdist worker doesn't know which are its own."""
        selected = [test] if hasattr(self.config, "workerinput") else self.session.items
        self.suite.trials = [item.trial for item in selected if isinstance(item, CaseTest) and item.parent is self]
        try:
            self.suite.run(remember=False)
        except DebuggerError as error:
            self.refusal = str(error)


class CaseTest(pytest.Item):
    def __init__(self, *, trial: Trial, **options: Any) -> None:
        super().__init__(**options)
        self.trial = trial

    def runtest(self) -> None:
        file = self.parent
        assert isinstance(file, CasesFile)
        if self.trial.outcome is None and not file.refusal:
            file.run_with(self)
        if (outcome := self.trial.outcome) is None:
            pytest.fail(plain([[file.refusal]]), pytrace=False)
        if not outcome.passed:
            advice = ways_on(file.suite) if outcome.stopped else []
            hints = "".join(f"\nWith `crewtui test`: {each}" for each in advice[:1])
            pytest.fail(plain([*failure_lines(self.trial, outcome), [hints]]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.trial.case.line - 1, self.name
