"""Leaving out what differs between two checkouts of a project, two shells or two processes."""

from __future__ import annotations

import functools
import json
import os
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from ...wire.project_files import project_folder
from ...wire.system import WINDOWS, move_folder
from .. import boundary


def _with_marks(text: str) -> str:
    for folder, mark in _folders():
        text = move_folder(text, folder, mark)
    return text


def portable(text: str) -> str:
    text = _with_marks(text)
    return _temporary_name().sub("<temporary>", text) if "tmp" in text else text


def is_portable(data: bytes) -> bool:
    folders = [*(folder for folder, _ in _folders()), _temporary_folder()]
    return not any(os.fsencode(folder) in data for folder in folders)


def without_inherited(mapping: dict[Any, Any]) -> dict[Any, Any]:
    """If the dict is a copy of the whole environment, keep only what the program added. Any other is left as it is."""
    if not dict.__contains__(mapping, "PATH"):
        return mapping
    with boundary.unwatched():
        inherited = dict(os.environ)
    added = {
        key: value for key, value in list(mapping.items()) if type(value) is not str or inherited.get(key) != value
    }
    return added if len(mapping) - len(added) > len(inherited) / 2 else mapping


@functools.cache
def _folders() -> list[tuple[str, str]]:
    with boundary.unwatched():
        home = str(Path.home())
    marks = {home: "<home>", sys.prefix: "<environment>", str(project_folder()): "<project>"}
    marks[sys.executable] = "<python>"
    marks |= {json.dumps(folder)[1:-1]: mark for folder, mark in marks.items()}
    return sorted(((folder, mark) for folder, mark in marks.items() if len(folder) > 3), key=lambda pair: -len(pair[0]))


@functools.cache
def _temporary_name() -> re.Pattern[str]:
    """The name that `tempfile` makes up. On Windows, its folder is inside the home folder."""
    folder = _with_marks(_temporary_folder()) if WINDOWS else _temporary_folder()
    return re.compile(rf"{re.escape(folder)}[/\\]+tmp[a-z0-9_]{{8}}")


def _temporary_folder() -> str:
    with boundary.unwatched():
        return tempfile.gettempdir()
