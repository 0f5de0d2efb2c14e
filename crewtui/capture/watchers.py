"""Everything that watches the edge of the process."""

from __future__ import annotations

import importlib
import importlib.util

from . import model_calls, network

_WATCHERS = ("context", "environment", "clock", "files", "model_calls", "tool_watch")


def install() -> None:
    for name in _WATCHERS:
        if importlib.util.find_spec(f".{name}", __package__):
            importlib.import_module(f".{name}", __package__).install()
    network.install(model_calls)
