"""The processes behind a session: the one at work, the one about to take its place, and a warm spare."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..launch.child import Child
from ..replay.declarations import Declarations
from ..runs.errors import DebuggerError
from ..runs.plan import Plan, Policy
from ..runs.run import Run
from ..store.journal import Journal
from ..wire.names import one_line
from .breakpoints import Breakpoints
from .controller import Controller
from .execution import Execution
from .stepping import Pace


class Runner:
    """`launch` and `changed` are called with `lock` held."""

    def __init__(self, journal: Journal, policy: Policy, breakpoints: Breakpoints, clock: Callable[[], float]) -> None:
        self.lock = threading.Condition()
        self.current: Execution | None = None
        self.next: Execution | None = None  # still loading, or refused
        self.on_change: Callable[[], None] = lambda: None
        self.on_log: Callable[[str], None] = lambda text: None
        self._journal, self._policy, self._breakpoints, self._clock = journal, policy, breakpoints, clock
        self._spare: Child | None = None
        self._closed = False

    def launch(self, plan: Plan, base: Run | None, pace: Pace) -> None:
        """Start a run. The current one stays as it is until the new one has loaded."""
        declarations = Declarations(plan.target.folder)
        if self.next:
            self.next.end("stopped")

        def begin(execution: Execution) -> Controller:
            if self.current:
                self.current.end("stopped")
            stored = plan
            if base and not self._journal.is_kept(base):  # it has just been dropped, so its own base takes its place
                stored = replace(stored, base=base.plan.base, cut=plan.cut or base.plan.cut)
            run = self._journal.begin(stored, one_line(Path(plan.target.folder).name), child.secrets.scrub)
            self._policy.answers.clear()
            self.current, self.next = execution, None
            return Controller(
                self._journal,
                run,
                child.send,
                pace=pace,
                declarations=declarations,
                breakpoints=self._breakpoints,
                policy=self._policy,
                clock=self._clock,
            )

        child = self._child_for(plan)
        self.next = Execution(
            self._journal, plan, base, pace, child, self.lock, begin, self.changed, lambda text: self.on_log(text)
        )
        self.next.start(self._policy)
        self.changed()

    def changed(self) -> None:
        self._keep_a_spare()
        current = self.current
        controller = (
            current.controller if current and not (current.ended or current.connection.terminal_request) else None
        )
        if self.next or controller is None or controller.stop or not controller.run.now:
            self.lock.notify_all()  # at no other time has a waiter reason to wake
        self.on_change()

    def wait_for(self, condition: Callable[[], bool], timeout: float | None) -> bool:
        with self.lock:
            return self.lock.wait_for(condition, timeout)

    @property
    def wants_terminal(self) -> bool:
        """Whether the user's code is waiting at a `breakpoint()`."""
        return any(each and each.connection.terminal_request and not each.ended for each in (self.next, self.current))

    def lend_terminal(self, tty: str | None) -> None:
        """Let pdb use this terminal, and wait until it is given back. With None, the `breakpoint()` is passed over."""
        for execution in (self.next, self.current):
            if execution and execution.connection.terminal_request:
                execution.connection.lend_terminal(tty)

    def close(self, interrupted: bool) -> None:
        with self.lock:
            self._closed = True
            for execution in filter(None, (self.next, self.current)):
                execution.end("interrupted" if interrupted else "stopped")
            if self._spare:
                self._spare.discard()
                self._spare = None
            self.lock.notify_all()

    def _child_for(self, plan: Plan) -> Child:
        spare, self._spare = self._spare, None
        if spare and spare.suits(plan.target):
            return spare
        if spare:
            spare.discard()
        return Child(plan.target)

    def _keep_a_spare(self) -> None:
        """The next reload then finds its libraries imported. It starts once this run is waiting for something."""
        current = self.current
        if self._spare or self._closed or not self._policy.watched or not (current and current.controller):
            return
        controller = current.controller
        waiting = current.ended or controller.stop or controller.in_flight
        if waiting and self._journal.is_kept(controller.run) and not (self.next and not self.next.ended):
            try:
                self._spare = Child(current.plan.target)
            except DebuggerError:
                return  # the next reload will meet the same trouble, and say so
            models = {agent["model"] for crew in controller.run.crews for agent in crew.request["agents"]}
            libraries = {name for crew in controller.run.crews for name in crew.info.get("libraries", ())}
            self._spare.send({"type": "warm", "models": sorted(models), "libraries": sorted(libraries)})
