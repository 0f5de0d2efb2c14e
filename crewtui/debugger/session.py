"""A debugging session. The screen, the commands and scripts all drive this one object."""

from __future__ import annotations

import copy
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from ..launch.connection import Peer
from ..launch.targets import configured, entry_file, find_target
from ..launch.warm_children import WarmChildren
from ..replay.questions import WRITE_CHOICES, Question
from ..runs.edits import shaped_span, task_pin
from ..runs.errors import DebuggerError
from ..runs.plan import Edit, Engine, Plan, Policy, Target, ToolPolicy
from ..runs.run import Run, Span, TaskEntry
from ..runs.span_text import error_text
from ..store.journal import Journal, RunSummary
from ..store.run_lookup import RunReference, find_run
from ..wire.protocol import Json
from ..wire.secrets import Secrets
from . import edits, flow_edits, replays
from .breakpoints import Breakpoints
from .field_edits import Field, FieldEdits
from .flow_edits import MethodReference
from .forks import Changes
from .intake import project_journal
from .replays import Replay, carried_edits
from .runner import Runner
from .state import State, Stop
from .stepping import Pace, Step, Waiting

if TYPE_CHECKING:
    from .sampling import Sampling

__all__ = ["Changes", "Pace", "Session", "Step", "carried_edits"]

TaskReference = TaskEntry | str | int


class Session:
    """Commands return at once, and return the session, so a script says `session.next().wait()`."""

    def __init__(
        self,
        journal: Journal,
        target: Target,
        policy: Policy,
        clock: Callable[[], float] = time.monotonic,
        breakpoints: Breakpoints | None = None,
    ) -> None:
        saved_in = journal.folder if policy.watched else None
        self.breakpoints = breakpoints if breakpoints is not None else Breakpoints.of_target(target, saved_in)
        self.journal, self.policy = journal, policy  # for the rest of the debugger
        self.field_edits = FieldEdits(self.without_secrets)
        self.program_log: Callable[[], str] = str  # what a watched program has printed
        self._children = WarmChildren(policy.offline) if policy.keeps_warm else None
        self._runner = Runner(journal, target, policy, self.breakpoints, clock, self._children)

    @classmethod
    def open(
        cls,
        target: str | os.PathLike[str] | None = None,
        *,
        inputs: Json | None = None,
        model: str | None = None,
        skip: Sequence[str | int] = (),
        outputs: Mapping[str, str] | None = None,
        breakpoints: Iterable[str] = (),
        engine: Engine | None = None,
        python: str | None = None,
    ) -> Self:
        """A session on a target, paused before its first task."""
        found = find_target(None if target is None else str(target), engine, python)
        session = cls(project_journal(), found, Policy())
        for text in breakpoints:
            session.breakpoints.add(text)
        return session.start(Changes(inputs or {}, model, skip, outputs or {}), Step())._loaded()

    @classmethod
    def replay(
        cls,
        run: RunReference = "last",
        *,
        start_from: str | int | None = None,
        offline: bool = False,
        tools: ToolPolicy | None = None,
        clock: Literal["recorded", "now"] = "recorded",
        target: str | os.PathLike[str] | None = None,
    ) -> Self:
        """A session that replays a run, paused before its first task."""
        if tools not in (None, *WRITE_CHOICES):
            raise DebuggerError(f"tools is one of {', '.join(WRITE_CHOICES)}, not {tools!r}.")
        if clock not in ("recorded", "now"):
            raise DebuggerError(f"clock is recorded or now, not {clock!r}.")
        journal = project_journal()
        base = find_run(run, journal)
        session = cls(journal, base.plan.target, Policy(offline=offline, tools=tools, real_clock=clock == "now"))
        found = None if target is None else find_target(str(target))
        return session.start_replay(base, Changes(), Step(), target=found, start_from=start_from)._loaded()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self, interrupted: bool = False) -> None:
        """Stop the crew. What it has done stays in the journal, and a replay goes on from there."""
        self._runner.close(interrupted)
        if self._children:
            self._children.close()

    # Reading

    @property
    def state(self) -> State:
        return self._runner.state

    @property
    def status(self) -> str:
        return self.state.status

    @property
    def target(self) -> Target:
        return self.state.target

    @property
    def run(self) -> Run | None:
        return self.state.run

    @property
    def stop(self) -> Stop | None:
        return self.state.stop

    @property
    def question(self) -> Question | None:
        return self.state.question

    @property
    def refusal(self) -> Json | None:
        return self.state.refusal

    @property
    def call_failed(self) -> bool:
        return self.state.call_failed

    @property
    def log(self) -> str:
        """What the program has printed so far."""
        is_in_service = self.run is None or self.run.imported
        return self.state.read_log() or (self.program_log() if is_in_service else "")

    def subscribe(
        self, on_state: Callable[[State], object], on_log: Callable[[str], object] = lambda text: None
    ) -> Callable[[], None]:
        """Be told of each new state, and of each text that the program prints. Returns a function that stops this.

        Both are called on the session's threads, and the run waits for them. They must not call the session.
        """
        self._runner.listeners.append(listener := (on_state, on_log))
        return lambda: self._runner.listeners.remove(listener)

    def wait(self, timeout: float | None = None, tty: str | None = None) -> Self:
        """Until the run is paused with no call in flight, or has ended. A `breakpoint()` on the way gets `tty`."""
        while self._runner.wait_for(lambda state: state.settled or state.wants_terminal, timeout):
            if not self.state.wants_terminal:
                return self
            self.lend_terminal(tty)
        raise TimeoutError(f"the session is still {self.status}")

    def wait_until_loaded(self, timeout: float | None) -> None:
        """Until the crew has loaded or has been refused, or for this long."""
        self._runner.wait_for(lambda state: state.has_loaded or state.settled or state.wants_terminal, timeout)

    def lend_terminal(self, tty: str | None) -> None:
        """Give pdb this terminal, and wait until it is given back. With None, the `breakpoint()` is passed over."""
        self._runner.lend_terminal(tty)

    def runs(self, find: str = "", limit: int = -1) -> list[RunSummary]:
        return self.journal.listed(find, limit)

    def load_run(self, run_id: int) -> Run:
        return self.journal.load(run_id)

    def parent_run(self) -> Run:
        if (base := self._the_run().plan.base) is None:
            raise DebuggerError("This run replays no other, so there is nothing to compare it with.")
        return self.load_run(base)

    def entry_file(self) -> Path | None:
        """The file in which the target is defined, if it is on this machine."""
        return entry_file(self.target)

    def changed_sources(self) -> list[Path]:
        """The program's files that have been saved since it was started."""
        with self._runner.lock:
            execution = self._runner.next or self._runner.current
        return execution.sources.changed() if execution else []

    def without_secrets(self, text: str) -> str:
        with self._runner.lock:
            current = self._runner.current
            return (current.connection.child.secrets if current else Secrets(os.environ)).scrub_for_good(text)

    def look(self, direction: int) -> Self:
        """Move one step through the run's history, back for -1. Nothing is run."""
        self._runner.look(self._the_run(), direction)
        return self

    def look_at_present(self) -> Self:
        self._runner.look(self.run, 0)
        return self

    # Starting runs

    def start(self, changes: Changes, pace: Pace) -> Self:
        self._runner.launch(changes.applied_to(Plan(self.target)), None, pace)
        return self

    def start_replay(
        self,
        base: Run,
        changes: Changes,
        pace: Pace,
        *,
        target: Target | None = None,
        engine: Engine | None = None,
        python: str | None = None,
        start_from: str | int | None = None,
        drop_edits: Iterable[str] = (),
    ) -> Self:
        replay = replays.of_run(base, pace, start_from, drop_edits).changed_by(changes)
        return self._fork(replay, target, engine, python)

    def attach(self, draft: Run, request: Peer) -> None:
        """For `Watch`: take up a request that has begun to run a crew."""
        self._runner.attach(draft, request)

    def view(self, run: Run) -> Self:
        """Look at a past run, in place of the current one."""
        self._runner.view(run)
        return self

    def reload(self, inputs: Json | None = None) -> Self:
        """Run the source again, reusing what is unchanged, to where the session is paused or to the end."""
        changes = Changes(inputs or {})
        with self._runner.lock:
            if refused := self._runner.next:  # try it again, so that the edit or the fresh try in it isn't lost
                self._runner.launch(changes.applied_to(refused.plan), refused.base, refused.pace)
                return self
            return self._fork(replays.back_to(self.state, self._the_run()).changed_by(changes))

    def take_up(self, run: Run) -> Self:
        """Resume a run that was cut short, pausing before the first call that it had not finished."""
        return self._fork(replays.resumed(run))

    def retry_from(self, selection: TaskReference | Span) -> Self:
        """Replay afresh from a task or span, and pause there."""
        chosen = selection if isinstance(selection, Span) else self._task(selection)
        return self._fork(replays.retried_from(self._the_run(), chosen))

    def sample(
        self, run: Run, task: TaskEntry, count: int, models: Sequence[str] = (), expect: str | None = None
    ) -> Sampling:
        """Try a task several times, in processes of their own. The session's own run is left as it is."""
        from .sampling import Sampling

        return Sampling(self.journal, run, task, count, models, expect, self.policy.tools)

    # Moving

    def next(self) -> Self:
        return self._step(Step.next)

    def step_into(self) -> Self:
        return self._step(Step.into)

    def step_out(self) -> Self:
        return self._step(Step.out)

    def resume(self) -> Self:
        """Continue, to a breakpoint or the end."""
        with self._runner.controlling() as controller:
            controller.resume(Pace())
        return self

    def pause(self) -> Self:
        with self._runner.controlling() as controller:
            controller.pause()
        return self

    def answer(self, choice: str, always: bool = False, for_good: bool = False) -> Self:
        """Settle `question`. docs/python-api.md lists the choices.

        For a write, `always` gives the same answer until the run ends, and `for_good` keeps it in crewtui.toml.
        """
        with self._runner.controlling() as controller:
            controller.answer(choice, always, for_good)
        return self

    def carry_on(self, accept_failure: bool = False) -> Self:
        """Go on as before a failed model call: by trying it again, or by letting it fail."""
        with self._runner.controlling() as controller:
            if accept_failure:
                controller.accept_failure()
            controller.resume(controller.pace or Step.into(Waiting(self._paused_at().span, after=False)))
        return self

    # Editing

    def skip(self, task: TaskReference) -> Self:
        """Skip a task, or take a skip back."""
        entry = self._task(task)
        pin = task_pin(self._the_run().plan.edits, entry)
        if pin and pin.what == "skip":
            return self.drop_edit(pin)
        return self._pin(entry, Edit("skip", entry.ref))

    def supply(self, task: TaskReference, output: str) -> Self:
        """Give a task its output, in place of running it or of what it produced."""
        entry = self._task(task)
        return self._pin(entry, Edit("output", entry.ref, output, entry.span and entry.span.result))

    def edit_request(self, span: Span | None = None, **changes: Any) -> Self:
        """Change a task's `context`, a model's `messages` or `model`, a tool's `arguments`, or a delegation's
        `coworker`, `task` or `context`. With no span, it is the one at which the run is paused."""
        span = span or self._paused_at().span
        return self._edit(span, edits.request_edit(span, changes), after=False)

    def edit_result(self, result: Any, span: Span | None = None) -> Self:
        span = span or self._paused_at().span
        if span.kind == "task" and span.task:
            return self.supply(span.task, result)
        if span.kind == "model" and isinstance(result, str):
            result = {"message": {"role": "assistant", "content": result}, "finish_reason": "stop"}
        return self._edit(span, edits.result_edit(span, result), after=True)

    def redirect(self, coworker: str, span: Span | None = None) -> Self:
        span = span or self._paused_at().span
        if span.kind != "delegation":
            raise DebuggerError(f"only a delegation can be redirected, and this is {span.label}.")
        if coworker not in span.info["offered"]:
            raise DebuggerError(f"{coworker!r} is not on offer. Choose from: {', '.join(span.info['offered'])}")
        return self.edit_request(span, coworker=coworker)

    def flow_state(self, method: MethodReference = None, *, after: bool | None = None) -> Json:
        """A Flow's state before or after a method. With no method, it is the one at which the run is paused."""
        kickoff, call = flow_edits.find_call(self._the_run(), self.stop, method)
        return copy.deepcopy(kickoff.state_at(flow_edits.moment_of(call, self.stop, after)[0]))

    def edit_state(self, changes: Json, method: MethodReference = None, *, after: bool | None = None) -> Self:
        """Set fields of a Flow's state, at the point that `flow_state` reads."""
        kickoff, call = flow_edits.find_call(self._the_run(), self.stop, method)
        moment, after = flow_edits.moment_of(call, self.stop, after)
        return self._edit(call, flow_edits.state_edit(kickoff, call, changes, moment, after), after)

    def choose_route(self, route: str | None, method: MethodReference = None) -> Self:
        """The router's code still runs, but the Flow takes this route. None ends that branch."""
        kickoff, call = flow_edits.find_call(self._the_run(), self.stop, method)
        return self._edit(call, flow_edits.route_edit(kickoff, call, route), after=True)

    def send_to_model(self, model: str, span: Span | None = None) -> Self:
        """Give a call to another model. If the run is paused because that call failed, it is tried again at once."""
        with self._runner.lock:
            span = span or self._paused_at().span
            has_just_failed = self.call_failed and self._paused_at().span is span
            self.edit_request(span, model=model)
            return self.carry_on() if has_just_failed else self

    def drop_edit(self, edit: Edit) -> Self:
        """If the edit has already been applied in this run, dropping it starts a new one."""
        run = self._the_run()
        if shaped_span(edit, run) or not self.state.live:
            return self._fork(replays.dropping_edit(run, edit))
        with self._runner.controlling() as controller:
            controller.set_edits(tuple(each for each in run.plan.edits if each != edit))
        return self

    def field(self, owner: str | int, key: str) -> Field:
        """An agent's `role`, `goal` or `backstory`, or a task's `description` or `expected_output`, as written."""
        return self.field_edits.find(self._the_run(), owner, key)

    def edit_field(self, field: Field, text: str) -> Self:
        """Write the text to the field's file, unless that has changed since `field` was read. Then reload."""
        return self.reload() if self.field_edits.write(field, text) else self

    def undo_field_edit(self) -> Self:
        self.field_edits.undo()
        return self.reload()

    def forks_to_edit(self, span: Span | None, what: str) -> bool:
        """Whether such an edit lies in the past, and so makes a new run."""
        with self._runner.lock:
            controller = self._runner.controller
            return controller is None or (span is not None and not controller.can_edit(span, what))

    def _loaded(self) -> Self:
        if refusal := self.wait().refusal:
            raise DebuggerError(error_text(refusal, frames=True))
        return self

    def _step(self, pace_from: Callable[[Waiting], Pace]) -> Self:
        with self._runner.controlling() as controller:
            stop = self._paused_at()
            controller.resume(pace_from(Waiting(stop.span, stop.after)))
        return self

    def _pin(self, task: TaskEntry, pin: Edit) -> Self:
        return self._edit(task.span, replace(pin, run=self._the_run().id), after=pin.what == "output")

    def _edit(self, span: Span | None, edit: Edit, after: bool) -> Self:
        run = self._the_run()
        with self._runner.lock:
            if span and span.run is not run:
                raise DebuggerError("that span belongs to another run.")
            if not self.forks_to_edit(span, edit.what):
                with self._runner.controlling() as controller:
                    controller.edit(span, edit)
                return self
        return self._fork(replays.adding_edit(run, span, edit, after))

    def _the_run(self) -> Run:
        if (run := self.run) is None:
            raise DebuggerError("the crew has not loaded.")
        return run

    def _task(self, task: TaskReference) -> TaskEntry:
        return task if isinstance(task, TaskEntry) else self._the_run().find_task(task)

    def _paused_at(self) -> Stop:
        if (stop := self.stop) is None:
            raise DebuggerError("the run is not paused.")
        return stop

    def _fork(
        self, replay: Replay, target: Target | None = None, engine: Engine | None = None, python: str | None = None
    ) -> Self:
        if replay.base.status == "running" and not (self.state.live and replay.base is self.run):
            raise DebuggerError(f"run {replay.base.id} is still running.")
        target = replays.moved_to(replay.base.plan.target, target)
        replay = replay.within(self.journal, target, self.policy.offline)
        target = configured(target or replay.base.plan.target, engine, python)
        self._runner.launch(replace(replay.plan, target=target), replay.base, replay.pace)
        return self
