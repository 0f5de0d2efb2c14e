"""`open` and `demo`. The crew's process starts first, and loads while Textual is being imported."""

from __future__ import annotations

import gc
import os
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from ..debugger.forks import Changes
from ..debugger.session import Session
from ..debugger.stepping import Step
from ..launch.targets import find_target
from ..runs.errors import DebuggerError
from ..runs.plan import Policy
from ..runs.run import Run
from ..runs.span_text import error_text
from ..store.journal import Journal
from ..store.run_lookup import find_run, project_journal, unfinished_run
from .options import changes_from, policy_from
from .output import FAILED, FINISHED, REFUSED, SIGNALLED, complain, remark

_LOAD_WAIT = 0.1  # seconds; a crew that loads within this is drawn once, with no loading screen before it


def open_command(arguments: Namespace) -> int:
    changes, policy = changes_from(arguments), policy_from(arguments, watched=True)
    target_options = arguments.target, arguments.engine, arguments.python, arguments.argv
    base = find_run(arguments.run, journal := project_journal()) if arguments.run else None
    target = base.plan.target if base and not arguments.target else find_target(*target_options)
    with Session(journal if base else project_journal(), target, policy) as session:
        _add_breakpoints(session, arguments)
        if base is None:
            return _show(session.start(changes, Step()), unfinished_run(session.journal, session.target))
        if changes != Changes() or any(target_options):
            options = {
                "target": target if arguments.target else None,
                "engine": arguments.engine,
                "python": arguments.python,
            }
            return _show(session.start_replay(base, changes, Step(), **options))
        return _show(session.view(base))


def demo_command(arguments: Namespace) -> int:
    from .project import copy_sample

    with tempfile.TemporaryDirectory(prefix="crewtui-demo-") as temporary:
        folder = Path(temporary).resolve()
        copy_sample("supplier_quotes", folder)
        with Session(Journal(folder / ".crewtui"), find_target(str(folder)), Policy(watched=True)) as session:
            _add_breakpoints(session, arguments)
            return _show(session.start(Changes(model=arguments.model), Step()), guided=not arguments.model, kept=False)


def _add_breakpoints(session: Session, arguments: Namespace) -> None:
    for text in arguments.breakpoints:
        try:
            session.breakpoints.add(text, saved=False)
        except DebuggerError as error:
            raise DebuggerError(f"-b {text!r}: {error}") from None


def _show(session: Session, unfinished: Run | None = None, guided: bool = False, kept: bool = True) -> int:
    # Textual reads this on import. At its own 60, the second frame of a key waits up to 33 ms.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    from ..analysis.report import summary
    from ..tui.app import CrewApp

    gc.freeze()  # or a full collection would stall a key to look through it all
    at_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if session.target.engine == "builtin" or not at_terminal:
        session.runner.wait_for(lambda: not session.loading, _LOAD_WAIT if at_terminal else None)
    if not (session.never_loaded if at_terminal else session.refusal):
        if not at_terminal:
            raise DebuggerError("the screen needs a terminal. `crewtui run` works without one.")
        app = CrewApp(session, unfinished, guided)
        app.run()
        session.close(interrupted=app.return_code != FINISHED)
        if app.return_code in (FAILED, SIGNALLED):
            return app.return_code
    if session.refusal and session.run is None:
        complain(error_text(session.refusal, frames=True))
        return REFUSED
    if (run := session.run) and session.journal.is_kept(run) and kept:
        remark(summary(run))
        advice = (
            f"`crewtui open --run {run.id}` opens it again" if run.status == "finished" else "`crewtui replay` goes on"
        )
        remark((f"{advice}.", "dim"))
    elif run and not kept:
        remark(summary(run), ("\n`crewtui init` writes a crew of your own to start from.", "dim"))
    return FINISHED
