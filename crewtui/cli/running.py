"""`run` and `replay`: a session with no screen."""

from __future__ import annotations

import json
import sys
from argparse import Namespace

from ..analysis import words
from ..analysis.report import run_report, summary
from ..debugger.session import Changes, Pace, Session, carried_edits
from ..debugger.state import Question, State, subject_of
from ..debugger.workspace import Workspace
from ..runs.edits import unused_edits
from ..runs.result import final_result
from ..runs.run import Run
from ..runs.span_text import error_text
from ..system import on_termination, terminal_name
from .options import changes_from, policy_from
from .output import FAILED, FINISHED, REFUSED, SIGNALLED, STOPPED, complain, print_json, remark, say
from .progress import ProgressReport

_WAYS_ON = {
    "tool": "Say what to do with `crewtui replay --tools reuse`, `--tools rerun` or `--tools stub`, for all of them.\n"
    "To decide call by call, press R in `crewtui open --run last`.",
    "edit": "Drop it with `crewtui replay --drop-edit TASK`, or keep it in `crewtui open --run last`.",
    "human": "There is no more input. `crewtui replay` asks again.",
    "budget": "`crewtui replay` goes on from here.",
    "offline": "Without --offline, that call is made live.",
}


def first_run_command(arguments: Namespace) -> int:
    workspace = Workspace()
    target = workspace.find_target(arguments.target, arguments.engine, arguments.python, arguments.argv)
    changes = changes_from(arguments)
    with workspace.session(target, policy_from(arguments)) as session:
        report = _reporting(session, arguments)
        return _run_to_end(session.start(changes, Pace()), report, arguments.json)


def replay_command(arguments: Namespace) -> int:
    workspace, changes = Workspace(), changes_from(arguments)
    target = workspace.find_target(arguments.target) if arguments.target else None
    base = workspace.find_run(arguments.run)
    with workspace.session(base.plan.target, policy_from(arguments)) as session:
        report = _reporting(session, arguments)
        session.start_replay(
            base,
            changes,
            Pace(),
            target=target,
            engine=arguments.engine,
            python=arguments.python,
            start_from=arguments.start_from,
            drop_edits=arguments.drop_edit,
        )
        as_test = (
            arguments.offline and workspace.is_recording(base) and changes == Changes() and not arguments.drop_edit
        )
        return _run_to_end(session, report, arguments.json, base if as_test else None)


def _reporting(session: Session, arguments: Namespace) -> ProgressReport:
    on_termination()
    return ProgressReport(session, arguments.quiet)


def _run_to_end(session: Session, report: ProgressReport, as_json: bool, recorded: Run | None = None) -> int:
    """With `recorded`, the run is a regression test, and must do exactly the same."""
    interrupted = False
    try:
        _wait_and_answer(session, report)
    except KeyboardInterrupt:
        interrupted = True
    at_rest = session.state
    session.close(interrupted)
    report.end_line()
    report.suggest_quiet()
    state = session.state
    if state.error:
        complain(error_text(state.error, frames=True))
    if state.refusal or state.run is None:
        return SIGNALLED if interrupted else REFUSED
    stopped = not interrupted and _explain_stop(at_rest, recorded)
    _conclude(state, state.run, as_json, interrupted or stopped)
    return SIGNALLED if interrupted else STOPPED if stopped else FINISHED if state.status == "finished" else FAILED


def _wait_and_answer(session: Session, report: ProgressReport) -> None:
    """Wait until the run ends, or comes to a question that a line of input can't answer."""
    while True:
        report.wait(terminal_name())
        question = session.question
        if question is None or question.about != "human":
            return
        if shown := question.span.request["shown"]:
            remark(shown)
        remark((question.text or "> ", "bold"), end="")
        line = sys.stdin.readline() if sys.stdin else ""
        if not line or not sys.stdin.isatty():
            remark()
        if not line:
            return
        session.answer(line.rstrip("\r\n"))


def _explain_stop(state: State, recorded: Run | None) -> bool:
    """Returns whether the run stopped at a question, or differs from its recording."""
    if state.question:
        explain(state.question, _WAYS_ON[state.question.about])
        return True
    if recorded is None:
        return False
    from ..analysis.divergence import divergence
    from .comparing import tell_divergence

    if found := divergence(state, recorded):
        tell_divergence(found)
    return found is not None


def explain(question: Question, way_on: str) -> None:
    from ..analysis.divergence import stopped_at
    from .comparing import tell_divergence

    tell_divergence(stopped_at(question))
    remark(way_on)
    if question.about == "tool":
        entry = _entry("answers", subject_of(question.span), "reuse")
        remark(f"To keep an answer for good, put it in crewtui.toml: {entry}.")
    if question.undeclared:
        remark(f"If it only reads, say so in crewtui.toml: {_entry(question.table, question.subject, 'reads')}.")


def _entry(table: str, name: str, value: str) -> str:
    return f'under [{table}], {json.dumps(name, ensure_ascii=False)} = "{value}"'


def _conclude(state: State, run: Run, as_json: bool, stopped: bool) -> None:
    if state.is_kept:
        remark((summary(run), "dim"))
        if edits := carried_edits(run):
            carried = words.preview("; ".join(map(str, edits)))
            remark((f"Edits that carry, unless dropped with --drop-edit TASK: {carried}", "dim"))
        for edit in unused_edits(run):
            remark((f"An edit ({edit}) no longer applies: the run never came to it.", "yellow"))
        if run.status in ("failed", "interrupted"):
            remark(("`crewtui replay` goes on from the last finished call.", "dim"))
    if as_json:
        status = "stopped" if stopped else "finished" if run.status == "finished" else "failed"
        print_json(run_report(run) | {"status": status})
    elif run.status == "finished":
        say(final_result(run)["raw"])
