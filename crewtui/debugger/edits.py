"""Making edits, and finding the one that applies to a span."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..wire.messages import Json
from .errors import DebuggerError
from .plan import Edit
from .run import Run, Span, TaskEntry, task_place
from .shapes import RESULTS, check, check_enter

# A model's parameters are left out: an edited endpoint would carry the user's key elsewhere.
EDITABLE = {
    "task": ("context",),
    "model": ("messages", "model"),
    "tool": ("arguments",),
    "delegation": ("coworker", "task", "context"),
}
ANSWERABLE = ("model", "tool", "delegation", "human", "memory", "condition", "guardrail")


def request_edit(span: Span, changes: Json) -> Edit:
    """A second edit of one request builds on the first, and keeps its pin and its original."""
    if refused := changes.keys() - set(EDITABLE.get(span.kind, ())):
        raise DebuggerError(f"a {span.kind}'s {min(refused)} can't be edited.")
    _checked(lambda: check_enter(span.kind, span.request | changes))
    edit = _pinned(span, "request", changes, {key: span.request[key] for key in changes})
    if (earlier := _applied_request_edit(span)) is None:
        return edit
    return replace(edit, key=earlier.key, value=earlier.value | changes, original=edit.original | earlier.original)


def result_edit(span: Span, result: Any) -> Edit:
    if span.kind not in ANSWERABLE:
        raise DebuggerError(f"a {span.kind} has no result to edit.")
    _checked(lambda: check(result, RESULTS[span.kind], "result"))
    edit = _pinned(span, "result", result, span.result)
    return replace(edit, original=(pending_result(span) or edit).original)


def with_edit(edits: Iterable[Edit], added: Edit) -> tuple[Edit, ...]:
    return (*(edit for edit in edits if edit.slot != added.slot), added)


def is_on(edit: Edit, task: TaskEntry) -> bool:
    return edit.task in (task.place, task.name)


def task_pin(edits: Iterable[Edit], task: TaskEntry) -> Edit | None:
    """The skip or the supplied output, if the task has one."""
    pins = [edit for edit in edits if edit.what in ("skip", "output") and is_on(edit, task)]
    return pins[-1] if pins else None


def find(edits: Iterable[Edit], what: str, span: Span) -> tuple[Edit | None, bool]:
    """The edit made on this very request; or else, marked as stale, one made here on a different request."""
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
    tasks = [task.span for task in run.tasks if task.span and is_on(edit, task)]
    if not edit.place:
        return next((span for span in tasks if span.started is not None), None)
    inside = [each for span in tasks for each in (span, *span.descendants())] if edit.task else run.spans
    return next((span for span in inside if span.edited and span.detail.place == edit.place), None)


def request_before_edit(span: Span) -> Json:
    edit = _applied_request_edit(span)
    return span.request | edit.original if edit and isinstance(edit.original, dict) else span.request


def _applied_request_edit(span: Span) -> Edit | None:
    edits = span.run.plan.edits
    return next((edit for edit in edits if edit.what == "request" and edit.key == span.info.get("asked")), None)


def _pinned(span: Span, what: Any, value: Any, original: Any) -> Edit:
    detail = span.detail
    return Edit(what, task_place(span), value, original, detail.place, detail.key, span.label, span.run.id)


def _checked(checking: Any) -> None:
    try:
        checking()
    except ValueError as error:
        raise DebuggerError(str(error).removeprefix("request.")) from None
