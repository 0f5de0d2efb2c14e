"""Watching a class that is written in C, where the program may have a subclass of its own."""

from __future__ import annotations

import functools
from typing import Any


@functools.cache
def with_base(factory: Any, watcher: type) -> Any:
    """`factory`, with `watcher` slipped in between it and the C class that both derive from."""
    if not isinstance(factory, type) or issubclass(factory, watcher):
        return factory
    if issubclass(watcher, factory):
        return watcher
    return type(factory.__name__, (factory, watcher), {"__module__": factory.__module__})
