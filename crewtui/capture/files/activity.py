"""What this run, and each tool at work in it, has done to files so far."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import IO, Any
from weakref import WeakKeyDictionary

from .. import boundary, scopes, spans


@dataclass
class ToolChanges:
    replaced: set[str] = field(default_factory=set)  # written whole, moved or deleted, and folders that it made
    created: set[str] = field(default_factory=set)
    appended: list[tuple[str, int, bytes]] = field(default_factory=list)  # each with its offset


made = scopes.per_run(set[str])  # the files whose whole content the run wrote
changed_at = scopes.per_run(dict[str, float])  # when the run last changed each; 0 if a subprocess did
open_files = scopes.per_run(WeakKeyDictionary[IO[Any], str])  # those opened for writing, with their paths
_by_tool: WeakKeyDictionary[spans.OpenSpan, ToolChanges] = WeakKeyDictionary()


def changes_of(tool: spans.OpenSpan) -> ToolChanges:
    return _by_tool.setdefault(tool, ToolChanges())


def of_running_tools() -> list[ToolChanges]:
    """Innermost first."""
    found = []
    span = spans.current.get() if boundary.observations() else None
    while span:
        if span.observes:
            found.append(changes_of(span))
        span = span.parent
    return found


def note_replaced(path: str, is_new: bool) -> None:
    changed_at()[path] = time.monotonic()
    for changes in of_running_tools():
        changes.replaced.add(path)
        if is_new:
            changes.created.add(path)
