"""Watching a tool as it runs, so that its result is served only while all that it depends on is unchanged.

Files, variables and requests have watchers of their own. This package adds the tool's code, its settings, the
program's objects that it can reach, its packages, and MCP servers.
"""

from . import mcp_sessions, native_reads, packages
from .order import in_batch
from .tool_span import AsyncToolSpan, ToolSpan, WatchedTool

__all__ = ["AsyncToolSpan", "ToolSpan", "WatchedTool", "in_batch", "install"]


def install() -> None:
    packages.install()
    mcp_sessions.install()
    native_reads.install()
