"""Finding the edit that applies to a task or a span."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ..wire.protocol import Json
from .patches import Patched, patched
from .plan import Edit
from .run import Run, Span, TaskEntry


def with_edit(edits: Iterable[Edit], added: Edit) -> tuple[Edit, ...]:
    return (*(edit for edit in edits if edit.slot != added.slot), added)


def task_pin(edits: Iterable[Edit], task: TaskEntry) -> Edit | None:
    """The skip or the supplied output, if the task has one."""
    pins = [edit for edit in edits if edit.what in ("skip", "output") and task.is_named_by(edit.task)]
    return pins[-1] if pins else None


def find(edits: Iterable[Edit], what: str, span: Span) -> tuple[Edit | None, bool]:
    """The span's edit, and whether it is stale. A stale edit was made at this place, but on a different request."""
    candidates = [edit for edit in edits if edit.what == what]
    if exact := next((edit for edit in candidates if edit.key == span.detail.key), None):
        return exact, False
    stale = next((edit for edit in candidates if edit.place == span.detail.place), None)
    return stale, stale is not None


def pending_result(span: Span) -> Edit | None:
    """The result that an edit holds ready for this span."""
    edit, stale = find(span.run.plan.edits, "result", span)
    return None if stale else edit


def shaped_span(edit: Edit, run: Run) -> Span | None:
    """The span of this run that has taken the edit, if one has."""
    if not edit.place:
        tasks = [task.span for task in run.tasks if task.span and task.is_named_by(edit.task)]
        return next((span for span in tasks if span.started is not None), None)
    edited = (span for span in run.spans if span.edited)
    return next(
        (
            span
            for span in edited
            if span.detail.place == edit.place or edit.key in (span.detail.key, span.info.get("asked"))
        ),
        None,
    )


def unused_edits(run: Run) -> list[Edit]:
    """The edits that no longer apply: the run has finished without the task or the call that each was made on."""
    return [edit for edit in run.plan.edits if not shaped_span(edit, run)] if run.status == "finished" else []


def on_todays_request(edit: Edit, span: Span) -> tuple[Edit, bool]:
    """A stale edit, made again on the span's request. Also whether all that it changed is still there."""
    moved = replace(edit, key=span.detail.key)
    if edit.what != "request" or not isinstance(edit.original, dict):
        return moved, True
    today = {name: span.request[name] for name in edit.value if name in span.request}
    patches = {
        name: Patched(edit.value[name], True)
        if name == span.traits.choice
        else patched(edit.original.get(name), edit.value[name], value)
        for name, value in today.items()
    }
    value = {name: patch.value for name, patch in patches.items()}
    return replace(moved, value=value, original=today), all(patch.fits for patch in patches.values())


def which_call(span: Span) -> str:
    """Such as "call 2 of 3". It is empty unless the span is one of several model calls."""
    siblings = span.run.children[span.parent_id] if span.kind == "model" else []
    last = next((each for each in reversed(siblings) if each.kind == "model"), span)
    number, total = (each.detail.place.rpartition("#")[2] for each in (span, last))
    return f"call {number} of {total}" if siblings and total != "1" else ""


def request_before_edit(span: Span) -> Json:
    edit = applied_request_edit(span)
    return span.request | edit.original if edit and isinstance(edit.original, dict) else span.request


def applied_request_edit(span: Span) -> Edit | None:
    edits = span.run.plan.edits
    return next((edit for edit in edits if edit.what == "request" and edit.key == span.info.get("asked")), None)
