"""Whether one tool call comes before another in every run, and not just as it happened in this one."""

from __future__ import annotations

import time
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import NamedTuple

from .. import spans
from ..context import carried, forks, setting

_batch: ContextVar[object] = carried("batch", None)


class CallPosition(NamedTuple):
    """Where and when a call was made."""

    parent: spans.OpenSpan | None
    batch: object
    forks: tuple[float, ...]
    opened: float
    closed: float = float("inf")


def in_batch(batch: object) -> AbstractContextManager[None]:
    """Calls that are made with equal batches run side by side. None is for calls that belong to no batch."""
    return setting(_batch, batch)


def now() -> CallPosition:
    return CallPosition(spans.current.get(), _batch.get(), forks.get(), time.perf_counter())


def comes_before(earlier: CallPosition, later: CallPosition) -> bool:
    around_earlier, around_later = _lineage(earlier), _lineage(later)
    shared = 0
    while shared < min(len(around_earlier), len(around_later)) and around_earlier[shared] is around_later[shared]:
        shared += 1
    # Compare the outermost span of each call that doesn't contain the other call.
    first = around_earlier[shared] if shared < len(around_earlier) else earlier
    second = around_later[shared] if shared < len(around_later) else later
    if first is earlier and second is later and earlier.batch and later.batch:
        return earlier.batch != later.batch
    if _is_async_task(first) and _is_async_task(second):
        return False
    forked = min((each for each in later.forks if each not in earlier.forks), default=second.opened)
    return first.closed < min(forked, second.opened)


def _lineage(moment: CallPosition) -> list[spans.OpenSpan]:
    """The spans around it, outermost first."""
    found, span = [], moment.parent
    while span:
        found.append(span)
        span = span.parent
    return found[::-1]


def _is_async_task(step: spans.OpenSpan | CallPosition) -> bool:
    if isinstance(step, CallPosition) or step.kind != "task" or step.parent is None:
        return False
    return any(task["name"] == step.name and task["is_async"] for task in step.parent.request.get("tasks", ()))
