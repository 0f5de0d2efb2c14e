"""Watching files: what a tool reads, and each change, which becomes a `disk` span.

`wrappers` replaces Python's file functions. They report to `reads`, `changes` and `appends`. A change that must not
reach the disk is made in `overlay`, where only the program sees it.
"""

from . import archive_entries, native_writes, raw_files, reads, tool_outputs, wrappers

__all__ = ["install", "reads", "tool_outputs"]


def install() -> None:
    for part in (wrappers, raw_files, native_writes, archive_entries):
        part.install()
