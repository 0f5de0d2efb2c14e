"""An archive holds the date of each file. A replay writes its files anew, and must still pack the same bytes."""

from __future__ import annotations

import sys
from typing import Any

from ..files import activity, paths
from ..overrides import overrides
from ..patching import Original, when_imported, wrap_method
from . import readers


def install() -> None:
    when_imported("zipfile", lambda module: wrap_method(module.ZipInfo, "from_file", _zip_entry))
    when_imported("tarfile", lambda module: wrap_method(module.TarFile, "gettarinfo", _tar_entry))


def _zip_entry(original: Original, cls: Any, filename: Any, *args: Any, **kwargs: Any) -> Any:
    entry = original(cls, filename, *args, **kwargs)
    entry.date_time = tuple(_as_recorded(filename, entry.filename, entry.date_time))
    return entry


def _tar_entry(original: Original, archive: Any, name: Any = None, *args: Any, **kwargs: Any) -> Any:
    if entry := original(archive, name, *args, **kwargs):
        entry.mtime = _as_recorded(name, entry.name, entry.mtime)
    return entry


def _as_recorded(file: Any, name: str, date: Any) -> Any:
    found = readers.find(sys._getframe(3), "clock")  # past the two wrappers
    if not found or paths.absolute(file) not in activity.changed_at():
        return date
    return found[0].read(f"date of {name}", lambda: date, overrides.real_clock)
