"""CrewAI's tool cache. A hit gets a span as a miss does, so a replay matches whichever parallel task came first."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any

from ...capture import scopes
from ...capture.boundary import callers
from ...capture.patching import Original

Repeat = Callable[[Any], Any]  # opens a call's span again, for a cached value

# The call whose result CrewAI is about to put in its cache.
finished_call: contextvars.ContextVar[Repeat | None] = contextvars.ContextVar("finished_call", default=None)
# Each keeps its cache alive, so that the id stays its own.
_repeats = scopes.per_run(dict[tuple[int, str, str], tuple[Any, Repeat]])


def add(original: Original, cache: Any, tool: str, input: Any, output: Any) -> None:
    original(cache, tool, input, output)
    # @CrewBase remembers its agents and tasks in a cache of the same class.
    if (repeat := finished_call.get()) and not next(callers()).f_globals["__name__"].startswith("crewai.project"):
        _repeats()[id(cache), tool, str(input)] = cache, repeat
        finished_call.set(None)


def read(original: Original, cache: Any, tool: str, input: Any) -> Any:
    value = original(cache, tool, input)
    _, repeat = _repeats().get((id(cache), tool, str(input)), (None, None))
    return value if value is None or repeat is None else repeat(value)
