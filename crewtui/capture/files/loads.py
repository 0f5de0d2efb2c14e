"""The files that the program reads outside its tools. An object that can't be read whole may have come from them."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ...wire.protocol import Stamps
from ...wire.stamps import path_stamp
from .. import boundary
from . import overlay, paths

# What these read ends up in prompts and variables, which are matched by themselves.
_NOT_INTO_OBJECTS = ("crewai", "dotenv")


class Loaded(NamedTuple):
    latest: tuple[str, ...] = ()  # in a loop over customers, these tell one customer's object from another's
    files: Stamps = {}


_paths: dict[str, str] = {}  # by name
_new: set[str] = set()
_so_far = Loaded()


def note(path: str) -> None:
    if not boundary.watching():
        return
    for frame in boundary.callers():
        if boundary.is_project_code(frame):
            if not paths.is_housekeeping(path):
                _paths[name := paths.name_of(path)] = path
                _new.add(name)
            return
        if paths.module_of(frame).partition(".")[0] in _NOT_INTO_OBJECTS:
            return


def so_far() -> Loaded:
    global _so_far
    if latest := tuple(sorted(_new.copy())):
        _new.difference_update(latest)
        with boundary.unwatched(), paths.directly():
            stamps = {f"file:{name}": path_stamp("file", Path(overlay.locate(_paths[name]))) for name in latest}
        _so_far = Loaded(latest, _so_far.files | stamps)
    return _so_far
