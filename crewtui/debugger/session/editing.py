"""A session's commands that change a task, a call, a Flow's state or the source."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from ...runs.edits import shaped_span, task_pin
from ...runs.errors import DebuggerError
from ...runs.plan import Edit
from ...runs.run import Span, TaskEntry
from ...wire.protocol import Json
from .. import edits, flow_edits, replays
from ..field_edits import Field
from ..flow_edits import MethodReference
from .reading import TaskReference
from .running import Running

if TYPE_CHECKING:
    pass


class Editing(Running):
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
