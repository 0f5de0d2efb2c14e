"""One launch of a plan: a child's messages go to a controller, and the child's end becomes the run's."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable
from typing import cast

from ..launch.connection import ChildConnection, Peer, RunMessage
from ..launch.environments import env_file
from ..launch.service import Request
from ..launch.source_watch import SourceWatch
from ..launch.targets import require_runnable
from ..replay.history import Tree
from ..runs.errors import DebuggerError
from ..runs.plan import Plan, Policy
from ..runs.run import Run, Status
from ..store.journal import Journal
from ..wire.protocol import Done, Json, Start
from ..wire.providers import price_list
from .controller import Controller
from .diagnosis import diagnosed
from .run_secrets import RunSecrets
from .stepping import Pace
from .task_options import TaskOptions

_LOG_DELAY = 0.5  # seconds from a print to its being stored, and so the most of the log that a kill can lose


class Execution:
    """The run is created at the child's first span, so a crew that fails to load leaves the journal as it was."""

    def __init__(
        self,
        journal: Journal,
        plan: Plan,
        base: Run | None,
        pace: Pace,
        child: Peer,
        lock: threading.Condition,
        begin: Callable[[Execution], Controller],
        changed: Callable[[], None],
        logged: Callable[[str], None],
    ) -> None:
        self.plan, self.base, self.pace = plan, base, pace
        self.is_in_service = isinstance(child, Request)  # it is under way already, in a program that is watched
        self.connection = ChildConnection(child, lock, self._take, changed, self._lost, self._on_log)
        self.sources = SourceWatch(plan.target.folder)
        self.controller: Controller | None = None
        self.ended = False
        self.error: Json | None = None
        self.refused = False  # it ended with nothing done, and for a reason that the user can mend
        self._journal, self._lock, self._begin, self._logged = journal, lock, begin, logged
        self._options = TaskOptions(plan, base, self.sources, self.connection.add_to_log)
        self._secrets = RunSecrets(journal, child, plan, base)
        self._early: list[RunMessage] = []  # values kept before the run began
        self._log_timer: threading.Timer | None = None
        self._explains_errors, self._is_unattended = True, False

    @property
    def run(self) -> Run | None:
        return self.controller.run if self.controller else None

    def start(self, policy: Policy) -> None:
        self.sources.add([self.plan.target.path, str(env_file(self.plan.target) or ".env")])
        self._explains_errors = not policy.checking  # `check` lists the same problems by itself
        self._is_unattended = policy.unattended
        if (order := self._order(policy))["format_1"]:
            self.connection.format_1_secrets = self._secrets.of_format_1()
        if refusal := self._why_not_runnable() or self._secrets.refusal(policy.offline):
            return self.end("failed", _own_error(refusal) | {"refused": True})
        return self.connection.start(order)

    def end(self, status: Status, error: Json | None = None) -> None:
        """Kill the child and close the run. Call with the lock held."""
        if self.ended:
            return
        self.connection.close()
        self.error, run = error, self.run
        # Requests that a program makes while it loads don't count as the crew's work.
        idle = run is None or not (self._journal.is_kept(run) and self._has_steps())
        self.refused = bool(error and idle and (error.get("refused") or not self._has_steps()))
        try:
            if self.controller:
                self._secrets.settle(self.controller.writer, is_last=True)
                self.controller.end(status, error, self._log())
        except DebuggerError as failure:
            assert run
            self.error = run.error = _own_error(str(failure))
            run.status = "failed"
        finally:
            self.ended = True

    def fail(self, error: DebuggerError) -> None:
        self.end("failed", _own_error(str(error)))

    def _why_not_runnable(self) -> str:
        try:
            if not self.is_in_service and (self.base is None or self.plan.target.kind == "entry"):
                require_runnable(self.plan.target)
        except DebuggerError as error:
            return str(error)
        return ""

    def _order(self, policy: Policy) -> Start:
        plan, base = self.plan, self.base
        is_listed = base is None or self._journal.is_kept(base)
        tree = Tree(self._journal, base.root if base else None, plan if is_listed or not base else base.plan)
        return {
            "type": "start",
            "target": {"kind": plan.target.kind, "path": plan.target.path, "entry": plan.target.entry},
            "argv": list(plan.target.argv),
            "inputs": plan.inputs,
            "model": plan.model,
            "watched": policy.watched,
            "unattended": policy.unattended,
            "memory_folder": str(self._journal.folder),
            "memory_as_of": base.memory_as_of if base else None,
            "replay": bool(tree.runs),
            "script_seed": _script_seed(plan, len(tree.runs)),
            "offline": policy.offline,
            "sandboxed": policy.sandboxed or plan.sample is not None,
            "checking": policy.checking,
            "price_list": price_list(),
            "real_clock": policy.real_clock,
            "format_1": tree.has_format_1,
            "salt": self._journal.salt,
            "kept": tree.kept_values(),
            "watchlist": tree.watchlist(),
        }

    def _take(self, message: RunMessage) -> bool:
        """Says whether the session's state must be renewed. Nobody waits for a served call of an unattended run."""
        self._receive(message)
        controller = self.controller
        if not (controller and self._is_unattended) or self.ended or controller.stop:
            return True
        if message["type"] != "enter" and message["type"] != "exit":
            return True
        span = controller.writer.span(message["id"])
        return not (span.source == "reused" and span.traits.served)

    def _receive(self, message: RunMessage) -> None:
        if message["type"] == "done":
            return self._finish(message)
        if self.controller is None and message["type"] == "keep":
            return self._early.append(message)
        crew = message if message["type"] == "enter" and message["kind"] == "crew" else None
        if crew:
            self.sources.add(crew["info"].get("sources", []))
            if mistake := self._options.mistake(crew, self.run):
                return self.end("failed", _own_error(mistake) | {"refused": True})
        if self.controller is None:
            self.controller = self._begin(self)
            self._on_log("")
            for early in self._early:
                self._receive(early)
        if crew:
            self._options.pin(crew, self.controller)
        self._secrets.settle(self.controller.writer)
        self.controller.receive(message)
        if last := self.controller.ended_at:
            self.end("failed" if last.failed else "finished", last.error)
        return None

    def _finish(self, done: Done) -> None:
        error = cast(Json | None, done["error"])
        if error and self._explains_errors and not (self.run and any(crew.failed for crew in self.run.crews)):
            error = diagnosed(self.plan.target, error)
        if not (error or self._has_steps()):
            error = _own_error(f"{self.plan.target.path} ended without running a crew. Does it call kickoff()?")
        if self.run and not error:
            self._options.report_unused(self.run)
        self.end("failed" if error else "finished", error)

    def _lost(self, cause: str, died: bool) -> None:
        self.end("interrupted" if died else "failed", _own_error(cause))

    def _has_steps(self) -> bool:
        return bool(self.run and any(not span.traits.quiet for span in self.run.spans))

    def _log(self) -> str:
        """Secrets are hidden in the log once more, since one may have been printed before it was recognised."""
        return self.connection.child.secrets.scrub_to_show(self.connection.log)

    def _on_log(self, text: str) -> None:
        if self._log_timer is None and self.connection.log:
            self._log_timer = threading.Timer(_LOG_DELAY, self._store_log)
            self._log_timer.daemon = True
            self._log_timer.start()
        if text:
            self._logged(text)

    def _store_log(self) -> None:
        with self._lock, contextlib.suppress(DebuggerError):  # the next span will meet a full disk too, and say so
            self._log_timer = None
            if self.controller and not self.ended:
                self.controller.writer.set_log(self._log())


def _script_seed(plan: Plan, earlier_runs: int) -> str:
    """A bisection of a scripted crew goes the same way for everyone who follows the tutorial."""
    if not earlier_runs:
        return ""
    return str(earlier_runs) if plan.is_bisection else os.urandom(8).hex()


def _own_error(message: str) -> Json:
    return {"type": "Error", "module": "crewtui", "message": message}
