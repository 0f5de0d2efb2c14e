"""Finding the edit that applies to a task or a span."""

from __future__ import annotations

from collections.abc import Iterable

from ..wire.protocol import Json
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
    tasks = [task.span for task in run.tasks if task.span and task.is_named_by(edit.task)]
    if not edit.place:
        return next((span for span in tasks if span.started is not None), None)
    inside = [each for span in tasks for each in (span, *span.descendants())] if edit.task.name else run.spans
    return next((span for span in inside if span.edited and span.detail.place == edit.place), None)


def request_before_edit(span: Span) -> Json:
    edit = applied_request_edit(span)
    return span.request | edit.original if edit and isinstance(edit.original, dict) else span.request


def applied_request_edit(span: Span) -> Edit | None:
    edits = span.run.plan.edits
    return next((edit for edit in edits if edit.what == "request" and edit.key == span.info.get("asked")), None)
