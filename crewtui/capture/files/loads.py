"""The files that the program reads outside its tools. An object that can't be read whole may have come from them."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ...wire.protocol import Stamps
from ...wire.stamps import path_stamp
from .. import boundary, scopes
from . import overlay, paths

# What these read ends up in prompts and variables, which are matched by themselves.
_NOT_INTO_OBJECTS = ("crewai", "dotenv")


class Loaded(NamedTuple):
    latest: tuple[str, ...] = ()  # in a loop over customers, these tell one customer's object from another's
    files: Stamps = {}


class _Loads:
    def __init__(self) -> None:
        self.new: dict[str, str] = {}  # paths, by name
        self.so_far = Loaded()


_loads = scopes.per_run(_Loads)


def note(path: str) -> None:
    if not boundary.watching():
        return
    for frame in boundary.callers():
        if boundary.is_project_code(frame):
            if not paths.is_housekeeping(path):
                _loads().new[paths.name_of(path)] = path
            return
        if paths.module_of(frame).partition(".")[0] in _NOT_INTO_OBJECTS:
            return


def so_far() -> Loaded:
    loads = _loads()
    if new := loads.new:
        loads.new, latest = {}, tuple(sorted(new))
        with boundary.unwatched(), paths.directly():
            stamps = {f"file:{name}": path_stamp("file", Path(overlay.locate(new[name]))) for name in latest}
        loads.so_far = Loaded(latest, loads.so_far.files | stamps)
    return loads.so_far
