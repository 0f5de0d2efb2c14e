"""The processes behind a session, and the `State` that describes them.

There are up to three: the current run's, one that is loading and will replace it, and a spare that is warming up.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from .. import system
from ..launch.child import Child
from ..launch.connection import Peer
from ..launch.warm_children import WarmChildren, warm_order
from ..replay.declarations import Declarations
from ..runs.errors import DebuggerError, JournalError
from ..runs.plan import Plan, Policy, Target
from ..runs.run import Run, Span, Status
from ..store.journal import Journal
from ..wire.names import one_line
from ..wire.system import CAN_FORK
from .breakpoints import Breakpoints
from .controller import CALL_FAILED, Controller
from .execution import Execution
from .state import State, Stop
from .stepping import Pace


class Runner:
    """Everything here changes only while `lock` is held, and each change ends with a call of `changed`.

    That replaces `state`, which can therefore be read without the lock.
    """

    def __init__(
        self,
        journal: Journal,
        target: Target,
        policy: Policy,
        breakpoints: Breakpoints,
        clock: Callable[[], float],
        children: WarmChildren | None = None,
    ) -> None:
        """Runs are forked from `children`, if given. The caller closes it."""
        self.lock = threading.Condition()
        self.state = State(target)
        self.current: Execution | None = None
        self.next: Execution | None = None  # still loading, or refused
        self._looking_back: tuple[Run, int] | None = None
        self.listeners: list[tuple[Callable[[State], object], Callable[[str], object]]] = []  # to states, to the log
        self._journal, self._policy, self._breakpoints, self._clock = journal, policy, breakpoints, clock
        self._target, self._launches = target, 0
        self._viewed: Run | None = None
        self._spare: Child | None = None
        self._children = children
        self._prepared: object = None
        self._closed = False

    @property
    def controller(self) -> Controller | None:
        """The current run's, until that ends."""
        return self.current.controller if self.current and not self.current.ended else None

    def launch(self, plan: Plan, base: Run | None, pace: Pace) -> None:
        """Start a run. The current one is paused, and stays until the new one has loaded."""
        with self.lock:
            try:
                self._launch(plan, base, pace)
            finally:
                self.changed()

    def attach(self, draft: Run, request: Peer) -> None:
        """Take up a run that has begun in a program that is watched. `draft` has its plan, label and trace id."""
        with self.lock:
            try:
                self._launch(draft.plan, None, Pace(), request, draft)
            finally:
                self.changed()

    @contextmanager
    def controlling(self) -> Iterator[Controller]:
        """Hold the lock, to give the live run a command."""
        with self.lock:
            if (controller := self.controller) is None:
                raise DebuggerError("the run has ended.")
            self._looking_back = None
            if self.next and self.next.ended:
                self.next = None  # the user goes on with the open run
            try:
                yield controller
            except JournalError as error:
                assert self.current
                self.current.fail(error)
            finally:
                self.changed()

    def look(self, run: Run | None, direction: int) -> None:
        """Move one step through the run's history: back for -1, forward for 1, or to the present for 0."""
        with self.lock:
            state = self.state
            present = state.stop.moment if state.stop else state.now + 1
            moment = (
                run.neighbour(present if state.past is None else state.past, direction) if run and direction else None
            )
            if moment is not None or direction >= 0:
                self._looking_back = (run, moment) if run and moment is not None and moment != present else None
                self.changed()

    def view(self, run: Run) -> None:
        """Stop what is running, and put a past run in its place."""
        with self.lock:
            self._end_all("stopped")
            self.current, self.next, self._viewed = None, None, run
            self.changed()

    def changed(self) -> None:
        self._keep_a_spare()
        self._prepare_later_runs()
        before, self.state = self.state, self._snapshot()
        if self.state.settled or self.state.wants_terminal or self.state.has_loaded != before.has_loaded:
            self.lock.notify_all()  # nobody waits for anything else, and waking them for each span is slow
        for on_state, _ in list(self.listeners):
            on_state(self.state)

    def wait_for(self, condition: Callable[[State], bool], timeout: float | None) -> bool:
        with self.lock:
            return system.wait_for(self.lock, lambda: condition(self.state), timeout)

    def lend_terminal(self, tty: str | None) -> None:
        """Let pdb use this terminal, and wait until it is given back. With None, the `breakpoint()` is passed over."""
        with self.lock:
            asking = self._asking_for_terminal()
        for execution in asking:
            execution.connection.lend_terminal(tty)
        with self.lock:
            self.changed()

    def close(self, interrupted: bool = False) -> None:
        with self.lock:
            self._closed = True
            self._end_all("interrupted" if interrupted else "stopped")
            if self._spare:
                self._spare.discard()
                self._spare = None
            self.changed()

    def _launch(
        self, plan: Plan, base: Run | None, pace: Pace, request: Peer | None = None, draft: Run | None = None
    ) -> None:
        policy = replace(self._policy, watched=False) if request else self._policy  # only a breakpoint holds a request
        declarations = Declarations(plan.target.folder)
        if self.controller:
            self.controller.pause()
        if self.next:
            self.next.end("stopped")

        def begin(execution: Execution) -> Controller:
            if self.current:
                self.current.end("stopped")
            stored = plan
            if base and not self._journal.is_kept(base):  # an empty base was just deleted, so use the run before it
                stored = replace(stored, base=base.plan.base, cut=plan.cut or base.plan.cut)
            run = self._journal.begin(stored, one_line(Path(plan.target.folder).name), child.secrets, draft)
            self._policy.answers.clear()
            self.current, self.next = execution, None
            return Controller(
                self._journal,
                run,
                child.send,
                pace=pace,
                declarations=declarations,
                breakpoints=self._breakpoints,
                policy=policy,
                clock=self._clock,
            )

        child = request or self._child_for(plan)
        self._target, self._launches = plan.target, self._launches + 1
        try:
            self.next = Execution(self._journal, plan, base, pace, child, self.lock, begin, self.changed, self._logged)
            self.next.start(policy)
        except DebuggerError:  # the journal can't be read
            child.discard()
            self.next = None
            raise

    def _snapshot(self) -> State:
        current, latest, controller = self.current, self.next or self.current, self.controller
        run = current.run if current else self._viewed
        printing = current or self.next
        waiting = controller.stop if controller else None
        stop = Stop(waiting.span, waiting.after, waiting.moment, waiting.reason) if waiting else None
        is_at_crew = bool(run and (current is None or (run.spans and not run.spans[-1].traits.quiet)))
        return State(
            target=self._target,
            version=self.state.version + 1,
            launches=self._launches,
            run=run,
            run_status=run.status if run else "",
            now=run.now if run else -1,
            past=self._looking_back[1] if self._looking_back and self._looking_back[0] is run else None,
            is_kept=bool(run and run.store is self._journal and self._journal.is_kept(run)),
            is_recording=bool(run and run.store is not self._journal),
            loading=bool(self.next and not self.next.ended),
            refusal=latest.error if latest and latest.refused else None,
            has_loaded=self.state.has_loaded or is_at_crew,
            wants_terminal=bool(self._asking_for_terminal()),
            live=controller is not None,
            stop=self.state.stop if stop == self.state.stop else stop,  # one pause stays one object
            question=controller.question if controller else None,
            call_failed=bool(stop and stop.reason == CALL_FAILED),
            pausing=bool(controller and controller.pace is None and stop is None),
            in_flight=_calls(controller.in_flight) if controller else (),
            streams={span: "".join(chunks) for span, chunks in controller.streams.items()} if controller else {},
            read_log=lambda: printing.connection.log if printing else run.log if run else "",
            last_backup=current.controller.last_backup if current and current.controller else "",
        )

    def _asking_for_terminal(self) -> list[Execution]:
        executions = filter(None, (self.next, self.current))
        return [each for each in executions if each.connection.terminal_requests and not each.ended]

    def _end_all(self, status: Status) -> None:
        for execution in filter(None, (self.next, self.current)):
            execution.end(status)

    def _logged(self, text: str) -> None:
        for _, on_log in list(self.listeners):
            on_log(text)

    def _child_for(self, plan: Plan) -> Child:
        spare, self._spare = self._spare, None
        if spare and spare.suits(plan.target):
            return spare
        if spare:
            spare.discard()
        return self._new_child(plan.target)

    def _new_child(self, target: Target) -> Child:
        return self._children.child_for(target) if self._children else Child(target)

    def _keep_a_spare(self) -> None:
        """Start a process that imports the libraries for the next reload, once this run is waiting for something."""
        current = self.current
        wants_spare = self._policy.watched or (self._policy.keeps_warm and not CAN_FORK)
        if self._spare or self._closed or not wants_spare or not (current and current.controller):
            return
        if current.is_in_service:
            return
        controller = current.controller
        waiting = current.ended or controller.stop or controller.in_flight
        if waiting and self._journal.is_kept(controller.run) and not (self.next and not self.next.ended):
            try:
                self._spare = Child(current.plan.target)
            except DebuggerError:
                return  # the next reload will fail in the same way, and report it
            self._spare.send(warm_order(*_imports_of(controller.run), self._policy.offline, live=True))

    def _prepare_later_runs(self) -> None:
        if not (self._children and self.current and (controller := self.controller)):
            return
        # A run that is to replace this one can't wait for it to reach a crew, since this one is paused.
        if not (controller.run.crews or controller.run.flow_spans or self.next):
            return
        live = self._policy.keeps_warm or any(span.kind == "model" for span in controller.in_flight)
        if (progress := (controller.run, len(controller.run.crews), live)) != self._prepared:
            self._prepared, child = progress, self.current.connection.child
            assert isinstance(child, Child)
            self._children.prepare(child, *_imports_of(controller.run), live)


def _imports_of(run: Run) -> tuple[set[str], set[str]]:
    """The models and the slow libraries that the run uses."""
    models = {agent["model"] for crew in run.crews for agent in crew.request["agents"]}
    return models, {name for frame in [*run.crews, *run.flow_spans[-1:]] for name in frame.info.get("libraries", ())}


def _calls(working: list[Span]) -> tuple[Span, ...]:
    """A request that a tool makes is part of that tool's call."""
    return tuple(span for span in working if not (span.traits.quiet and span.parent in working))
