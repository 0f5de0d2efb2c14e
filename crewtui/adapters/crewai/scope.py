"""What the probe knows about the code that is running, kept with it across threads and coroutines."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ...capture import spans
from ...capture.context import carried

if TYPE_CHECKING:
    from .crews import Kickoff
    from .dispatch import Dispatch
    from .models import ModelCall
    from .tasks import TaskRun


@dataclass(frozen=True)
class Scope:
    kickoff: Kickoff | None = None
    task: TaskRun | None = None
    agent: Any = None
    call: ModelCall | None = None
    dispatch: Dispatch | None = None
    failures: list[Exception] | None = None  # of the coworker at work, which CrewAI turns into text
    forced: bool = False
    planning: bool = False
    flow_ids: tuple[str, ...] = ()


_scope = carried("scope", Scope())


def here() -> Scope:
    return _scope.get()


@contextmanager
def within(**changes: Any) -> Iterator[None]:
    token = _scope.set(replace(here(), **changes))
    try:
        yield
    finally:
        _scope.reset(token)


def directly_in(*kinds: str) -> bool:
    span = spans.current.get()
    return span is not None and span.kind in kinds


def as_data(value: Any) -> Any:
    """A copy made of JSON's types."""
    try:
        return json.loads(json.dumps(value, default=_plain, skipkeys=True))
    except Exception:  # a cycle, or a model that can't be dumped
        return str(value)


def _plain(value: Any) -> Any:
    if hasattr(value, "model_json_schema"):
        is_class = isinstance(value, type)
        return value.model_json_schema() if is_class else value.model_dump(mode="json")
    return sorted(value, key=str) if isinstance(value, (set, frozenset)) else str(value)
