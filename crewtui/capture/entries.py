"""Finding, at a kickoff, the code that a replay will call."""

from __future__ import annotations

from types import FrameType
from typing import Any

from ..wire.entries import Entry
from ..wire.project_files import project_path
from . import boundary


def install() -> None:
    """Call this once in a process that is being recorded."""


def find_entry(started: Any, inputs: Any, began: float = 0.0, edge: FrameType | None = None) -> Entry:
    """`started` is the crew, Flow or agent that is being kicked off, on this thread. It never raises.

    The request, job or cell began at `began` by `time.perf_counter`. `edge` and the frames around it lie outside it.
    """
    for frame in boundary.callers():
        if boundary.is_project_code(frame):
            file = project_path(frame.f_code.co_filename)
            return {"how": "none", "file": file, "name": frame.f_code.co_name, "advice": ""}
    return {"how": "none", "file": "", "name": "", "advice": ""}
