"""Putting all of the adapter's wrappers on a CrewAI that has been imported, for the debugger or for a recorder."""

from __future__ import annotations

from . import kept_values, memory_spans, seams, tool_settings


def install() -> None:
    for part in (seams, kept_values, tool_settings, memory_spans):
        part.install()
