"""A debugging session. The screen, the commands and scripts all drive this one object."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, Self

from ..launch.targets import configured, find_target
from ..replay.questions import WRITE_CHOICES
from ..runs.edits import shaped_span, task_pin
from ..runs.errors import DebuggerError, JournalError
from ..runs.plan import Edit, Engine, Plan, Policy, Target, ToolPolicy
from ..runs.run import Run, Span, TaskEntry
from ..runs.span_text import error_text
from ..store.run_lookup import RunReference, find_run, project_journal
from ..wire.protocol import Json
from . import edits, forks
from .controller import Controller
from .standing import Standing, TaskReference
from .stepping import Pace, Retrace, Step, Waiting


class Session(Standing):
    """Commands return at once, and return the session, so a script says `session.next().wait()`."""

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
        return session.start(forks.Changes(inputs or {}, model, skip, outputs or {}), Step())._loaded()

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
        return session.start_replay(base, forks.Changes(), Step(), target=found, start_from=start_from)._loaded()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self, interrupted: bool = False) -> None:
        """Stop the crew. What it has done stays in the journal, and a replay goes on from there."""
        self.runner.close(interrupted)

    # Starting runs

    def start(self, changes: forks.Changes, pace: Pace) -> Self:
        with self.runner.lock:
            self.runner.launch(changes.applied_to(Plan(self.target)), None, pace)
        return self

    def start_replay(
        self,
        base: Run,
        changes: forks.Changes,
        pace: Pace,
        *,
        target: Target | None = None,
        engine: Engine | None = None,
        python: str | None = None,
        start_from: str | int | None = None,
        drop_edits: Iterable[str] = (),
    ) -> Self:
        # Names are checked first, so that a mistake leaves the journal as it was.
        dropped = [task for reference in drop_edits for task in base.find_tasks(reference)]
        try:
            fresh = None if start_from is None else base.find_task(start_from)
        except DebuggerError as error:
            raise DebuggerError(f"{error}. A task that is new or renamed runs afresh in any replay.") from None
        plan = forks.replay_plan(base)
        for task in dropped:
            plan = forks.without_edits_on(plan, base, task)
        plan = forks.afresh_from(plan, base, fresh) if fresh else plan
        return self._fork(base, changes.applied_to(plan), pace, target, engine, python)

    def view(self, run: Run) -> Self:
        """Look at a past run, in place of the current one."""
        with self.runner.lock:
            for execution in filter(None, (self.runner.next, self.runner.current)):
                execution.end("stopped")
            self.runner.current = self.runner.next = None
            self._viewed = run
            self.runner.changed()
        return self

    def reload(self, inputs: Json | None = None) -> Self:
        """Run the source again, reusing what is unchanged, to where the session is paused or to the end."""
        changes, run = forks.Changes(inputs or {}), self.run
        if refused := self.runner.next:  # an edit or a fresh try that met a broken file is not forgotten
            with self.runner.lock:
                self.runner.launch(changes.applied_to(refused.plan), refused.base, refused.pace)
            return self
        assert run
        return self._fork(run, changes.applied_to(forks.replay_plan(run)), self._back_to_here(run))

    def take_up(self, run: Run) -> Self:
        """Resume a run that was cut short, pausing before the first call that it had not finished."""
        return self._fork(run, forks.replay_plan(run), Retrace(run, stops_at_live_call=True))

    def retry_from(self, selection: TaskReference | Span) -> Self:
        """Replay afresh from a task or span, and pause there."""
        run = self._the_run()
        chosen = selection if isinstance(selection, Span) else self._task(selection)
        span = chosen if isinstance(chosen, Span) else chosen.span
        if span is None or span.started is None:
            raise DebuggerError(f"{chosen.label} has not run yet.")
        plan = forks.afresh_from(forks.replay_plan(run), run, chosen)
        return self._fork(run, plan, Retrace(run, Waiting(span, after=False)))

    # Moving

    def next(self) -> Self:
        return self._step(Step.next)

    def step_into(self) -> Self:
        return self._step(Step.into)

    def step_out(self) -> Self:
        return self._step(Step.out)

    def resume(self) -> Self:
        """Continue, to a breakpoint or the end."""
        with self._controlling() as controller:
            controller.resume(Pace())
        return self

    def pause(self) -> Self:
        with self._controlling() as controller:
            controller.pause()
        return self

    def answer(self, choice: str, always: bool = False, for_good: bool = False) -> Self:
        """Settle `question`. docs/python-api.md lists the choices.

        For a write, `always` gives the same answer until the run ends, and `for_good` keeps it in crewtui.toml.
        """
        with self._controlling() as controller:
            controller.answer(choice, always, for_good)
        return self

    def carry_on(self, accept_failure: bool = False) -> Self:
        """Go on as before a failed model call: by trying it again, or by letting it fail."""
        with self._controlling() as controller:
            if accept_failure:
                controller.accept_failure()
            controller.resume(controller.pace or Step.into(Waiting(self._paused_span(), after=False)))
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
        span = span or self._paused_span()
        return self._edit(span, edits.request_edit(span, changes), after=False)

    def edit_result(self, result: Any, span: Span | None = None) -> Self:
        span = span or self._paused_span()
        if span.kind == "task" and span.task:
            return self.supply(span.task, result)
        if span.kind == "model" and isinstance(result, str):
            result = {"message": {"role": "assistant", "content": result}, "finish_reason": "stop"}
        return self._edit(span, edits.result_edit(span, result), after=True)

    def redirect(self, coworker: str, span: Span | None = None) -> Self:
        span = span or self._paused_span()
        if span.kind != "delegation":
            raise DebuggerError(f"only a delegation can be redirected, and this is {span.label}.")
        if coworker not in span.info["offered"]:
            raise DebuggerError(f"{coworker!r} is not on offer. Choose from: {', '.join(span.info['offered'])}")
        return self.edit_request(span, coworker=coworker)

    def drop_edit(self, edit: Edit) -> Self:
        """An edit that has already shaped this run is dropped in a new one."""
        run = self._the_run()
        remaining = tuple(each for each in run.plan.edits if each != edit)
        span = shaped_span(edit, run)
        if span is None and self.controller:
            with self._controlling() as controller:
                controller.set_edits(remaining)
            return self
        pace = Retrace(run, Waiting(span, after=False)) if span else Retrace(run, stops_at_live_call=True)
        return self._fork(run, replace(forks.replay_plan(run), edits=remaining), pace)

    def forks_to_edit(self, span: Span | None, what: str) -> bool:
        """Whether such an edit lies in the past, and so makes a new run."""
        controller = self.controller
        return controller is None or (span is not None and not controller.can_edit(span, what))

    def _loaded(self) -> Self:
        if refusal := self.wait().refusal:
            raise DebuggerError(error_text(refusal, frames=True))
        return self

    @contextmanager
    def _controlling(self) -> Iterator[Controller]:
        with self.runner.lock:
            if (controller := self.controller) is None:
                raise DebuggerError("the run has ended.")
            self._looking_back = None
            if self.runner.next and self.runner.next.ended:
                self.runner.next = None  # the user goes on with the open run
            try:
                yield controller
            except JournalError as error:
                assert self.runner.current
                self.runner.current.fail(error)
            finally:
                self.runner.changed()

    def _step(self, pace_from: Callable[[Waiting], Pace]) -> Self:
        with self._controlling() as controller:
            controller.resume(pace_from(Waiting(self._paused_span(), bool(controller.stop and controller.stop.after))))
        return self

    def _pin(self, task: TaskEntry, pin: Edit) -> Self:
        return self._edit(task.span, replace(pin, run=self._the_run().id), after=pin.what == "output")

    def _edit(self, span: Span | None, edit: Edit, after: bool) -> Self:
        run = self._the_run()
        with self.runner.lock:
            if span and span.run is not run:
                raise DebuggerError("that span belongs to another run.")
            if not self.forks_to_edit(span, edit.what):
                with self._controlling() as controller:
                    controller.edit(span, edit)
                return self
        plan = forks.edited(forks.replay_plan(run), span, edit)
        pace = Retrace(run, Waiting(span, after)) if span else Retrace(run, stops_at_live_call=True)
        return self._fork(run, plan, pace)

    def _back_to_here(self, run: Run) -> Pace:
        if self.stop and not self.journal.is_kept(run):
            return Step()  # nothing has been allowed yet, not even a task that is new at the top
        if self.stop:
            return Retrace(run, Waiting(self.stop.span, self.stop.after and not self.call_failed))
        return Retrace(run, stops_at_live_call=run.status not in ("finished", "failed"))

    def _fork(
        self,
        base: Run,
        plan: Plan,
        pace: Pace,
        target: Target | None = None,
        engine: Engine | None = None,
        python: str | None = None,
    ) -> Self:
        if base.status == "running" and not (self.controller and self.controller.run is base):
            raise DebuggerError(f"run {base.id} is still running.")
        if base.store is not self.journal:
            from .recordings import bring_in

            base = bring_in(base, self.journal, target, apart=self.policy.offline)
            plan = replace(
                plan,
                base=base.id,
                edits=tuple(replace(each, run=base.id if each.run > 0 else each.run) for each in plan.edits),
            )
        self.target = configured(target or base.plan.target, engine, python)
        with self.runner.lock:
            if self.controller:
                self.controller.pause()
            self.runner.launch(replace(plan, target=self.target), base, pace)
        return self
