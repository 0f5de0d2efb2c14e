"""Watching files: what a tool reads, and each change, which becomes a `disk` span.

`wrappers` replaces Python's file functions. They report to `reads`, `changes` and `appends`. A change that must not
reach the disk is made in `overlay`, where only the program sees it.
"""

from . import reads, tool_outputs
from .wrappers import install

__all__ = ["install", "reads", "tool_outputs"]
