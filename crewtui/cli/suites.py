"""`test` and `case`."""

from __future__ import annotations

import shutil
import sys
from argparse import Namespace
from pathlib import Path

from ..analysis.findings import findings
from ..analysis.suite_files import junit, results_table
from ..analysis.suite_report import suite_lines, suite_report, ways_on
from ..debugger.suites.cases import default_file
from ..debugger.suites.suite import Suite, SuiteOptions
from ..debugger.workspace import Workspace
from ..runs.errors import DebuggerError
from ..system import on_termination
from .options import policy_from
from .output import FAILED, FINISHED, STOPPED, print_json, remark, say, say_lines

_BAR = 24


def test_command(arguments: Namespace) -> int:
    options = SuiteOptions(
        target=arguments.target,
        engine=arguments.engine,
        python=arguments.python,
        argv=arguments.argv,
        models=arguments.model,
        repeats=arguments.n,
        expect=arguments.expect,
        judge=arguments.judge,
        only=arguments.k,
        jobs=arguments.jobs,
        fresh=arguments.fresh,
        record=arguments.record,
    )
    suite = Suite(
        Workspace().journal, default_file(Path(arguments.cases or ".")), options, policy_from(arguments), findings
    )
    reports = {Path(path): form for path, form in [(arguments.junit, junit), (arguments.csv, results_table)] if path}
    if any(path.resolve() == suite.file.path.resolve() for path in reports):
        raise DebuggerError(f"{suite.file.name} holds the cases. Name another file for the results.")

    def draw(*ended: object) -> None:
        if sys.stderr.isatty() and not arguments.quiet:
            _draw_progress(suite)

    on_termination()
    try:
        draw()
        suite.run(draw)
    except KeyboardInterrupt:
        _clear_progress()
        remark("Interrupted. The next time, it goes on from the last finished calls.")
        raise
    finally:
        _clear_progress()
    if arguments.json:
        print_json(suite_report(suite))
        for advice in ways_on(suite):
            remark(advice)
    else:
        say_lines(suite_lines(suite, shutil.get_terminal_size((160, 0)).columns))
    for path, form in reports.items():
        _write(path, form(suite))
    stopped = any(trial.outcome and trial.outcome.stopped for trial in suite.trials)
    return FINISHED if suite.passed else STOPPED if stopped else FAILED


def case_command(arguments: Namespace) -> int:
    from ..debugger.suites.new_case import add_case

    workspace, path = Workspace(), default_file(Path(arguments.to or "."))
    run = workspace.find_run(arguments.run)
    case, left_out = add_case(workspace.journal, run, path, arguments.name, arguments.expect)
    if left_out:
        remark(f"Left out, since they hold a secret: {', '.join(left_out)}")
    if arguments.json:
        print_json({"name": case.name, "file": str(path), "line": case.line, "inputs": case.inputs})
    else:
        advice = "" if case.expect else " It passes if its run finishes, until you give it an `expect`."
        say(f"Added the case {case.name!r} at {path}:{case.line}.{advice}")
    return FINISHED


def _draw_progress(suite: Suite) -> None:
    done = [trial for trial in suite.trials if trial.outcome]
    full, failed = _BAR * len(done) // len(suite.trials), sum(not trial.passed for trial in done)
    count = f" {len(done)} of {len(suite.trials)}"
    _clear_progress()
    remark(("━" * full, "cyan"), ("─" * (_BAR - full), "dim"), count, (f"  {failed} ✗" * bool(failed), "red"), end="")


def _clear_progress() -> None:
    if sys.stderr.isatty():
        sys.stderr.write("\r\x1b[K")
        sys.stderr.flush()


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise DebuggerError(f"{path} can't be written: {error.strerror}.") from None
