"""CrewAI's tool cache. A hit gets the span that a miss would, so a replay matches however parallel tasks raced."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any

from ...capture.patching import Original

Repeat = Callable[[Any], Any]  # opens a call's span again, for a cached value

finished_call: contextvars.ContextVar[Repeat | None] = contextvars.ContextVar("finished_call", default=None)
_repeats: dict[tuple[int, str, str], Repeat] = {}


def add(original: Original, cache: Any, tool: str, input: str, output: Any) -> None:
    original(cache, tool, input, output)
    if repeat := finished_call.get():
        _repeats[id(cache), tool, input] = repeat
        finished_call.set(None)


def read(original: Original, cache: Any, tool: str, input: str) -> Any:
    value = original(cache, tool, input)
    repeat = _repeats.get((id(cache), tool, input))
    return value if value is None or repeat is None else repeat(value)
