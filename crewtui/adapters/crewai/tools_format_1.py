"""How format 1 knew a tool. It is frozen, so that runs recorded in that format go on serving their calls."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...capture.fingerprint_format_1 import OldReader, old_fingerprint

_NO_SETTING = re.compile(r"^(description|current_usage_count)$|key|token|secret|password", re.IGNORECASE)
_RUNS_A_CREW = re.compile(r"\.(a?kickoff\w*|a?execute_(task|sync|async))\b")
_DEFINES_A_CREW = re.compile(r"\b(role|goal|backstory|description|expected_output)\b")
_WORDING = ("role", "goal", "backstory", "description", "expected_output")


def fingerprint_of(tool: Any) -> str:
    function = getattr(tool, "func", None)
    given = sorted(name for name in getattr(tool, "model_fields_set", ()) if not _NO_SETTING.search(name))
    settings = {name: value for name in given if isinstance(value := getattr(tool, name), (str, int, float))}
    code = function or type(tool)
    ships_with_crewai = type(tool).__module__.partition(".")[0] in ("crewai", "crewai_tools")
    return old_fingerprint(code, settings, *([] if ships_with_crewai and not function else _inner_crew(tool, code)))


def _inner_crew(tool: Any, code: Any) -> list[Any]:
    """If the tool's code kicks off a crew, all that might define that crew."""
    held = list(_held_by(tool, code))
    reader = OldReader()
    for each in (code, *held):
        with contextlib.suppress(Exception):  # a client or a proxy may object to being looked at
            reader.value(each)
    if not any(map(_RUNS_A_CREW.search, reader.texts)):
        return []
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
