"""`run` and `replay`: a session with no screen."""

from __future__ import annotations

import json
import os
import signal
import sys
from argparse import Namespace

from ..analysis import words
from ..analysis.report import final_result, run_report, summary
from ..analysis.totals import usage_of
from ..debugger.forks import Changes, replay_plan
from ..debugger.session import Session
from ..debugger.stepping import Pace
from ..launch.targets import find_target
from ..replay.declarations import subject_of
from ..replay.questions import Question
from ..runs.run import Run, Span
from ..runs.span_text import error_text
from ..store.run_lookup import find_run, project_journal
from .options import changes_from, policy_from
from .output import FAILED, FINISHED, REFUSED, SIGNALLED, STOPPED, complain, print_json, remark, say

_WAYS_ON = {
    "tool": "Say what to do with `crewtui replay --tools reuse`, `--tools rerun` or `--tools stub`, for all of them.\n"
    "To decide call by call, press R in `crewtui open --run last`.",
    "edit": "Drop it with `crewtui replay --drop-edit TASK`, or keep it in `crewtui open --run last`.",
    "human": "There is no more input. `crewtui replay` asks again.",
    "budget": "`crewtui replay` goes on from here.",
    "offline": "Without --offline, that call is made live.",
}


def run_command(arguments: Namespace) -> int:
    target = find_target(arguments.target, arguments.engine, arguments.python, arguments.argv)
    changes = changes_from(arguments)
    with _reporting(Session(project_journal(), target, policy_from(arguments))) as session:
        return _see_through(session.start(changes, Pace()), arguments.json)


def replay_command(arguments: Namespace) -> int:
    changes = changes_from(arguments)
    target = find_target(arguments.target) if arguments.target else None
    journal = project_journal(create=False)
    base = find_run(arguments.run, journal)
    journal = journal if journal.folder else project_journal()
    with _reporting(Session(journal, base.plan.target, policy_from(arguments))) as session:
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
        as_test = arguments.offline and base.store is not journal and changes == Changes() and not arguments.drop_edit
        return _see_through(session, arguments.json, base if as_test else None)


def _reporting(session: Session) -> Session:
    """Have the session tell its progress on stderr."""
    told = 0
    notes: dict[Span, int] = {}

    def tell() -> None:
        nonlocal told
        if (run := session.run) is None:
            return
        ended = [at[0] for moment in range(told, run.now + 1) if (at := run.at(moment)) and at[1]]
        told = run.now + 1
        for span in [*session.in_flight, *ended]:
            for note in span.info.get("notes", [])[notes.get(span, 0) :]:
                notes[span] = notes.get(span, 0) + 1
                remark((f"  {span.label}: {note}", "yellow"))
        for span in ended:
            if span.kind == "task":
                _tell_task(span)

    session.runner.on_change = tell
    session.runner.on_log = lambda text: remark(words.without_colours(text), end="")
    for name in ("SIGTERM", "SIGHUP"):
        if signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:  # nohup has its way
            signal.signal(getattr(signal, name), signal.default_int_handler)
    return session


def _tell_task(span: Span) -> None:
    mark = ("✗", "red") if span.failed else ("-", "dim") if span.source == "skipped" else ("✓", "green")
    figures = [span.shown_source]
    if span.shown_source == "live":
        figures = [words.duration(span.seconds), words.tokens(usage_of(span).tokens)]
    remark(mark, f" {span.task.label if span.task else span.name}  ", (" · ".join(figures), "dim"))


def _see_through(session: Session, as_json: bool, expected: Run | None = None) -> int:
    """`expected` is a recording that the run must do again exactly."""
    question, interrupted = None, False
    try:
        question = _wait_and_answer(session)
    except KeyboardInterrupt:
        interrupted = True
    session.close(interrupted)
    run = session.run
    if session.refusal or run is None:
        if session.refusal:
            complain(error_text(session.refusal, frames=True))
        return SIGNALLED if interrupted else REFUSED
    if question:
        explain(question, _WAYS_ON[question.about])
    elif run.error:
        complain(error_text(run.error, frames=True))
    stopped = bool(question) or bool(expected and run.status == "finished" and _differs(expected, run))
    _conclude(session, run, as_json, interrupted or stopped)
    return SIGNALLED if interrupted else STOPPED if stopped else FINISHED if run.status == "finished" else FAILED


def _wait_and_answer(session: Session) -> Question | None:
    """Returns the question that only the user can settle, if the run comes to one."""
    while True:
        question = session.wait(tty=os.ttyname(0) if os.isatty(0) else None).question
        if question is None or question.about != "human":
            return question
        if shown := question.span.request["shown"]:
            remark(shown)
        remark((question.text or "> ", "bold"), end="")
        line = sys.stdin.readline() if sys.stdin else ""
        if not line or not sys.stdin.isatty():
            remark()
        if not line:
            return question
        session.answer(line.rstrip("\r\n"))


def explain(question: Question, way_on: str) -> None:
    span = question.span
    where = f" in {span.task.label}" if span.task and span.kind != "task" else ""
    cause = "it needs an answer" if question.about == "human" else question.text
    tool = span.enclosing("tool")
    inside = f" in {tool.label}" if tool and tool is not span else ""
    remark(("stopped", "yellow"), f" before {span.label}{inside}{where}: {cause}.")
    if question.record and question.record.detail.digest != span.detail.digest:
        from ..analysis.diff import Difference
        from .reports import marked_changes

        remark(*marked_changes(*Difference("input", question.record, span).texts()))
    remark(way_on)
    if question.about == "tool":
        remark(f"To keep an answer for good, put it in crewtui.toml: {_entry('answers', subject_of(span), 'reuse')}.")
    if question.undeclared:
        remark(f"If it only reads, say so in crewtui.toml: {_entry(question.table, question.subject, 'reads')}.")


def _entry(table: str, name: str, value: str) -> str:
    return f'under [{table}], {json.dumps(name, ensure_ascii=False)} = "{value}"'


def _differs(expected: Run, run: Run) -> bool:
    """A change that needs no new call, such as a task that is gone."""
    from ..analysis.diff import regression

    if difference := regression(expected, run):
        remark(("differs from the recording", "yellow"), f" at {difference}")
    return bool(difference)


def _conclude(session: Session, run: Run, as_json: bool, stopped: bool) -> None:
    kept = session.journal.is_kept(run)
    if kept:
        remark((summary(run), "dim"))
        if edits := replay_plan(run).edits:
            carried = words.one_line("; ".join(map(str, edits)))
            remark((f"Edits that carry, unless dropped with --drop-edit TASK: {carried}", "dim"))
        if run.status in ("failed", "interrupted"):
            remark(("`crewtui replay` goes on from the last finished call.", "dim"))
    if as_json:
        status = "stopped" if stopped else "finished" if run.status == "finished" else "failed"
        print_json(run_report(run) | {"status": status})
    elif run.status == "finished":
        say(final_result(run)["raw"])
