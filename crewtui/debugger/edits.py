"""Making an edit of a span's request or result."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ..runs.edits import applied_request_edit, pending_result, which_call
from ..runs.errors import DebuggerError
from ..runs.plan import Edit
from ..runs.run import Span
from ..runs.task_ref import TaskRef
from ..runs.validation import check, check_request
from ..wire.protocol import Json


def request_edit(span: Span, changes: Json) -> Edit:
    """A second edit of one request builds on the first, and keeps its pin and its original."""
    if refused := changes.keys() - set(span.traits.editable):
        raise DebuggerError(f"a {span.kind}'s {min(refused)} can't be edited.")
    with _explained():
        check_request(span.kind, span.request | changes)
    edit = _pinned(span, "request", changes, {key: span.request[key] for key in changes})
    if (earlier := applied_request_edit(span)) is None:
        return edit
    return replace(edit, key=earlier.key, value=earlier.value | changes, original=edit.original | earlier.original)


def result_edit(span: Span, result: Any) -> Edit:
    if not span.traits.answerable:
        raise DebuggerError(f"a {span.kind} has no result to edit.")
    with _explained():
        check(result, span.traits.result, "result")
    edit = _pinned(span, "result", result, span.result)
    return replace(edit, original=(pending_result(span) or edit).original)


def _pinned(span: Span, what: Any, value: Any, original: Any) -> Edit:
    task, detail = span.task.ref if span.task else TaskRef(), span.detail
    label = ", ".join(filter(None, [span.label, which_call(span).partition(" of ")[0]]))
    return Edit(what, task, value, original, detail.place, detail.key, label, span.run.id)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise DebuggerError(str(error).removeprefix("request.")) from None
