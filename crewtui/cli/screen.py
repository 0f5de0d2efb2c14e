"""`open` and `demo`. The crew's process starts first, and loads while Textual is being imported."""

from __future__ import annotations

import gc
import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis import words
from ..debugger.session import Changes, Session, Step
from ..debugger.workspace import Workspace
from ..runs.errors import DebuggerError
from ..runs.plan import Policy
from ..runs.run import Run
from ..runs.span_text import error_text
from .options import changes_from, policy_from
from .output import FAILED, FINISHED, REFUSED, SIGNALLED, complain, remark

if TYPE_CHECKING:
    from ..debugger.watching import Watch
    from ..tui.app import CrewApp

_LOAD_WAIT = 0.1  # seconds; a crew that loads within this is drawn once, with no loading screen before it


def open_command(arguments: Namespace) -> int:
    changes, policy = changes_from(arguments), policy_from(arguments, watched=True)
    target_options = arguments.target, arguments.engine, arguments.python, arguments.argv
    workspace = Workspace()
    base = workspace.find_run(arguments.run) if arguments.run else None
    target = base.plan.target if base and not arguments.target else workspace.find_target(*target_options)
    if base is None and workspace.is_web_app(target):
        if changes != Changes():
            raise DebuggerError(
                f"{target.path} is a web app, so its inputs come with each request. Change them in a replay."
            )
        return _watch(workspace.watch(target, policy), arguments, lambda watch: watch.serve())
    with workspace.session(target, policy) as session:
        _add_breakpoints(session, arguments)
        if base is None:
            return _show(session.start(changes, Step(by_method=True)), workspace.unfinished_run(target))
        if changes != Changes() or any(target_options) or policy.real_clock:
            options = {
                "target": target if arguments.target else None,
                "engine": arguments.engine,
                "python": arguments.python,
            }
            return _show(session.start_replay(base, changes, Step(by_method=True), **options))
        return _show(session.view(base))


def watch_command(arguments: Namespace) -> int:
    if not (command := arguments.program + arguments.argv):
        raise DebuggerError("name the command to watch, as in: crewtui watch -- uvicorn app:app")
    return _watch(Workspace().watch(command, Policy(watched=True)), arguments, lambda watch: watch.start(command))


def _watch(watch: Watch, arguments: Namespace, start: Callable[[Watch], None]) -> int:
    with closing(watch):
        _add_breakpoints(watch.home.session, arguments)
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise DebuggerError("the screen needs a terminal. `crewtui record -- COMMAND` works without one.")
        start(watch)
        _load_screen()
        from ..tui.watch_app import WatchApp

        app = WatchApp(watch)
        app.run()
    if runs := sum(each.session.state.is_kept for each in watch.arrivals):
        remark(f"{words.count(runs, 'run')} kept. `crewtui runs` lists {'it' if runs == 1 else 'them'}.")
    return app.return_code or FINISHED


def demo_command(arguments: Namespace) -> int:
    from .project import copy_sample

    with tempfile.TemporaryDirectory(prefix="crewtui-demo-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary).resolve()
        copy_sample("supplier_quotes", folder)
        with (
            closing(Workspace(folder / ".crewtui")) as workspace,
            workspace.session(workspace.find_target(str(folder)), Policy(watched=True)) as session,
        ):
            _add_breakpoints(session, arguments)
            return _show(session.start(Changes(model=arguments.model), Step()), guided=not arguments.model, kept=False)


def _add_breakpoints(session: Session, arguments: Namespace) -> None:
    for text in arguments.breakpoints:
        try:
            session.breakpoints.add(text, saved=False)
        except DebuggerError as error:
            raise DebuggerError(f"-b {words.preview(text, 80)!r}: {error}") from None


def _load_screen() -> type[CrewApp]:
    # Textual reads this on import. At its default of 60, the second frame after a key is up to 33 ms late.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    from ..tui.app import CrewApp

    gc.freeze()  # a full collection of all that has been imported would delay a key press
    return CrewApp


def _show(session: Session, unfinished: Run | None = None, guided: bool = False, kept: bool = True) -> int:
    from ..analysis.report import summary

    screen = _load_screen()
    from ..tui.demo import next_step

    at_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if session.state.target.engine == "builtin" or not at_terminal:
        session.wait_until_loaded(_LOAD_WAIT if at_terminal else None)
    if not (session.state.never_loaded if at_terminal else session.refusal):
        if not at_terminal:
            raise DebuggerError("the screen needs a terminal. `crewtui run` works without one.")
        app = screen(session, unfinished, next_step if guided else None)
        app.run()
        session.close(interrupted=app.return_code != FINISHED)
        if app.return_code in (FAILED, SIGNALLED):
            return app.return_code
    state = session.state
    if state.refusal and not (state.has_loaded and at_terminal):
        complain(error_text(state.refusal, frames=True))
        return REFUSED
    if (run := state.run) and state.is_kept and kept:
        remark(summary(run))
        advice = (
            f"`crewtui open --run {run.id}` opens it again" if run.status == "finished" else "`crewtui replay` goes on"
        )
        remark((f"{advice}.", "dim"))
    elif run and not kept:
        remark(summary(run), ("\n`crewtui init` writes a crew of your own to start from.", "dim"))
    return FINISHED
