"""Plans: the first one for a target, and each later one from the run that it replays."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..runs.edits import with_edit
from ..runs.plan import NEXT_RUN, Cut, Edit, Plan
from ..runs.run import Run, Span, TaskEntry
from ..runs.task_ref import TaskRef
from ..wire.protocol import Json


@dataclass(frozen=True)
class Changes:
    """What the user asks for on top of a target, or of an earlier run's plan."""

    inputs: Json = field(default_factory=dict)
    model: str | None = None
    skip: Sequence[str | int] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)

    def applied_to(self, plan: Plan) -> Plan:
        edits = plan.edits
        for task in self.skip:
            edits = with_edit(edits, Edit("skip", TaskRef.parse(task)))
        for task, text in self.outputs.items():
            edits = with_edit(edits, Edit("output", TaskRef.parse(task), text))
        return replace(plan, inputs=plan.inputs | self.inputs, model=self.model or plan.model, edits=edits)


def replay_plan(base: Run) -> Plan:
    # An edit that found no task in a whole run could never be dropped, since there is no task to name.
    edits = tuple(edit for edit in base.plan.edits if edit.run or base.status != "finished")
    return replace(base.plan, base=base.id, cut=None, sample=None, batch=None, edits=edits)


def without_edits_on(plan: Plan, base: Run, task: TaskEntry) -> Plan:
    """An edit on every task of this name stays on the others."""
    others = [each.ref for each in base.tasks if each.name == task.name and each is not task]
    kept: tuple[Edit, ...] = ()
    for edit in plan.edits:
        if str(edit.task) == task.name:
            for other in others:
                kept = with_edit(kept, replace(edit, task=other))
        elif not task.is_named_by(edit.task):
            kept = with_edit(kept, edit)
    return replace(plan, edits=kept)


def afresh_from(plan: Plan, base: Run, selection: TaskEntry | Span) -> Plan:
    """Cut at the selection, and drop the edits on it."""
    if isinstance(selection, Span) and selection.kind == "task" and selection.task:
        selection = selection.task
    if isinstance(selection, TaskEntry):
        return replace(without_edits_on(plan, base, selection), cut=cut_at(base, selection, selection.span))
    place = selection.detail.place
    kept = tuple(edit for edit in _reaching(plan, selection) if not f"{edit.place}/".startswith(f"{place}/"))
    return replace(plan, edits=kept, cut=cut_at(base, selection.task, selection))


def edited(plan: Plan, span: Span | None, edit: Edit) -> Plan:
    """Add an edit to a span of the base run."""
    kept = _reaching(plan, span) if span and edit.place else plan.edits
    if edit.what == "request":  # an answer given to the old request would hide what the new one does
        kept = tuple(each for each in kept if each.slot != ("result", edit.place))
    return replace(plan, edits=with_edit(kept, replace(edit, run=NEXT_RUN)))


def cut_at(run: Run, task: TaskEntry | None, span: Span | None) -> Cut:
    """The cut for a fresh try from a span, or from a task that may not have begun."""
    inside = set(span.ancestors()) if span else set()
    first = span.id if span else len(run.spans) + 1

    def is_earlier(other: TaskEntry) -> bool:
        if task and other.crew is task.crew:
            return other.number < task.number
        return other.span is not None and other.span.id < first and other.span not in inside

    earlier = {other for other in run.tasks if is_earlier(other)}
    keys = [
        before.detail.key
        for before in run.spans[: first - 1]
        if not before.traits.container and before not in inside and (before.task is None or before.task.span in inside)
    ]
    label = span.label if span else task.label if task else ""
    return Cut(label, frozenset(other.place for other in earlier), frozenset(keys))


def _reaching(plan: Plan, span: Span) -> tuple[Edit, ...]:
    """The plan's edits, without any skip or supplied output that would keep the run from reaching this span."""
    around = [each.task for each in (span, *span.ancestors()) if each.kind == "task" and each.task]
    return tuple(edit for edit in plan.edits if edit.place or not any(task.is_named_by(edit.task) for task in around))
