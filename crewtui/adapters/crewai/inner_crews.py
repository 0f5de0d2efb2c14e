"""A tool that runs a crew is served whole, so what defines that crew has to count as the tool's code."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...capture.fingerprint import SourceReader

_RUNS_A_CREW = re.compile(r"\.(a?kickoff\w*|a?execute_(task|sync|async))\b")
_DEFINES_A_CREW = re.compile(r"\b(role|goal|backstory|description|expected_output)\b")
_WORDING = ("role", "goal", "backstory", "description", "expected_output")


def definitions(tool: Any, code: Any) -> list[Any]:
    """More subjects for the fingerprint of a tool whose code kicks something off. None for any other tool."""
    held = list(_held_by(tool, code))
    reader = SourceReader()
    for each in (code, *held):
        with contextlib.suppress(Exception):  # a client or a proxy may object to being looked at
            reader.value(each)
    if not any(map(_RUNS_A_CREW.search, reader.texts)):
        return []
    # Which files the crew reads is known only once it has run, and a served tool doesn't run. So they all count.
    return [*_crew_files(), *(part for each in held for part in _written(each))]


def _held_by(tool: Any, code: Any) -> Iterator[Any]:
    """What the tool was handed, which its source doesn't show."""
    yield from vars(tool).values()
    yield from (getattr(tool, "__pydantic_private__", None) or {}).values()
    for cell in getattr(code, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # a cell that is not filled yet
            yield cell.cell_contents


def _written(held: Any) -> Iterator[Any]:
    from crewai import Agent, Crew, Task

    yield type(held)
    for member in [*held.agents, *held.tasks] if isinstance(held, Crew) else [held]:
        if isinstance(member, (Agent, Task)):
            yield [getattr(member, f"_original_{key}", None) or getattr(member, key, None) for key in _WORDING]
            yield getattr(getattr(member, "llm", None), "model", None)
            yield [getattr(each, "func", None) or type(each) for each in member.tools or []]


@functools.cache
def _crew_files() -> list[str]:
    texts = []
    for folder, inner, names in os.walk("."):
        inner[:] = sorted(name for name in inner if _is_the_users(Path(folder, name)))
        for name in sorted(name for name in names if name.endswith((".yaml", ".yml", ".jsonc"))):
            with contextlib.suppress(OSError):
                texts.append(Path(folder, name).read_text("utf-8", errors="replace"))
    return [text for text in texts if _DEFINES_A_CREW.search(text)]


def _is_the_users(folder: Path) -> bool:
    is_environment = any(next(folder.glob(mark), None) for mark in ("pyvenv.cfg", "conda-meta"))
    return not (folder.name.startswith(".") or folder.name == "node_modules" or is_environment)
