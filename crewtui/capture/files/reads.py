"""The files and folders that a tool reads or looks for. Its result is served only while they are unchanged."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Literal

from ...wire.stamps import path_stamp, stamp_of_names
from .. import boundary
from . import activity, loads, overlay, paths

ReadKind = Literal["file", "folder", "exists"]

_TESTS = {"exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink"}
# These look at paths on their way to something else, and what they find doesn't reach the program.
_ON_THE_WAY = {"makedirs", "mkdir", "realpath", "resolve", "rmtree", "copyfile", "copystat", "copymode", "samefile"}


def note(sort: ReadKind, path: str) -> None:
    tools = activity.of_running_tools()
    if not tools and sort == "file":
        loads.note(path)
    if not tools or paths.is_housekeeping(path):
        return
    own = tools[0]
    if path in (own.created if sort == "folder" else own.replaced):
        return
    if sort != "file" and not _ON_THE_WAY.isdisjoint(_standard_functions()):
        return
    boundary.note_read(f"{sort}:{paths.name_of(path)}", lambda: _stamp(sort, path, own))


def note_status(path: str) -> None:
    """A test for a file depends only on its being there. Its size or its date stands for its content."""
    if boundary.observations():
        note("exists" if {*_TESTS, *_ON_THE_WAY}.intersection(_standard_functions()) else "file", path)


def _stamp(sort: ReadKind, path: str, own: activity.ToolChanges) -> str | None:
    with paths.directly():
        if sort != "folder":
            return path_stamp(sort, Path(overlay.locate(path)))
        try:
            names = overlay.names_in(path) if overlay.covered else os.listdir(path)
        except OSError:
            return None
        return stamp_of_names(name for name in names if os.path.join(path, name) not in own.created)


def _standard_functions() -> list[str]:
    """The functions of the standard library that led to this call."""
    names = []
    for frame in boundary.callers():
        if paths.module_of(frame).partition(".")[0] not in sys.stdlib_module_names:
            break
        names.append(frame.f_code.co_name)
    return names
