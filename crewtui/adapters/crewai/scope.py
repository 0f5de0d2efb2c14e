"""Which crew, task and agent the running code belongs to. It follows the code into threads and coroutines."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from ...capture import spans
from ...capture.context import carried
from ...wire.payloads import Passage


@dataclass(eq=False)
class RunningCrew:
    crew: Any
    span: Any = None  # it opens once the kickoff hooks have run and the inputs are filled in
    names: dict[int, str] = field(default_factory=dict)  # by the id of a task, and of its output
    # These two are by the id of a task that is about to run.
    contexts: dict[int, list[Passage]] = field(default_factory=dict)
    tested: dict[int, Any] = field(default_factory=dict)  # the output that its condition will get


@dataclass(eq=False)
class RunningTask:
    task: Any
    span: Any = None
    supplied: str | None = None  # an output that the debugger gives it, in place of the agent's
    last_reply: str = ""  # what a person is asked to give feedback on


class DispatchedCall(Protocol):
    """A model's tool call, on its way to a tool."""

    arrived: bool
    rejected: bool


@dataclass(frozen=True)
class Scope:
    kickoff: RunningCrew | None = None
    task: RunningTask | None = None
    agent: Any = None
    dispatch: DispatchedCall | None = None
    failures: list[Exception] | None = None  # errors of a coworker or a memory store, which CrewAI doesn't raise
    forced: bool = False  # the agent has run out of tool rounds, and is being made to answer
    planning: bool = False
    flow_ids: tuple[
        str, ...
    ] = ()  # the generated ids of the Flows around this code, which format 1 left out of a match


@dataclass
class Coverage:
    """What can't be recorded on the installed version of CrewAI."""

    unrecorded: list[str] = field(default_factory=list)  # the names of parts in `seams`
    notice: str = ""  # what that means, for the user


coverage = Coverage()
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
