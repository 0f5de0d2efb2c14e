"""Which run the code that is executing belongs to.

Under the debugger, the whole process is one run. In a recorded service, each request, job or cell is a run of its own,
with its own link and its own state, so that it looks just as it will when it is replayed alone.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from .context import carried
from .link import Link

T = TypeVar("T")


class RunScope:
    link: Link | None = None  # without one, its spans go to the process's

    def __init__(self) -> None:
        self.hidden: dict[str, None] = {}  # the credentials that have been met in it
        self.state: dict[object, Any] = {}

    def narrowed(self) -> RunScope:
        """Itself, or a run within it that has no context of its own, such as one job of a worker's loop."""
        return self


process = RunScope()  # of all that happens outside any other
current: ContextVar[RunScope | None] = carried("run", None)
settled = carried("settled", False)  # inside a kickoff, where no further run begins


def here() -> RunScope:
    scope = current.get() or process
    return scope if settled.get() else scope.narrowed()


def per_run(make: Callable[[], T]) -> Callable[..., T]:
    """Takes the place of a global. The function that it returns gives the present run's value, or a given run's."""

    def value(scope: RunScope | None = None) -> T:
        state = (scope or here()).state
        found: T = state[value] if value in state else state.setdefault(value, make())
        return found

    return value
