"""How a program under `crewtui watch` reaches the screen: one connection on loopback for each run.

The screen speaks first, with its word on a line. Only then is it sent a `Hello`, which holds the environment. The
messages of `protocol` follow, in both directions.
"""

from __future__ import annotations

from typing import TypedDict

from .protocol import ErrorInfo
from .run_files import Head, Source

HOST = "127.0.0.1"


class Screen(TypedDict):
    port: int
    word: str  # by which the program knows the screen
    reply: str  # by which the screen knows the program
    salt: str  # the journal's


class Begun(TypedDict):
    head: Head
    source: Source


class Failed(TypedDict):
    """A request, job or cell that raised before it kicked off a crew."""

    label: str
    error: ErrorInfo


class Hello(TypedDict):
    reply: str
    python: str  # its interpreter, which a replay will need too
    environment: dict[str, str]
    secrets: list[str]  # those that it has met outside the environment
    begun: Begun | None
    failed: Failed | None
