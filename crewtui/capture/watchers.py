"""Everything that watches the edge of the process."""

from __future__ import annotations

from . import clock, context, environment, files, model_calls, network, tool_watch


def install() -> None:
    for watcher in (context, environment, clock, files, model_calls, tool_watch):
        watcher.install()
    network.install(model_calls)
