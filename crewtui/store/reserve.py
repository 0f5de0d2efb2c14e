"""A file that holds room on the disk, so that `crewtui prune` can work when the disk is full.

Deleting from a database takes free space, and first the pages in its write-ahead log must fit into its file.
"""

from __future__ import annotations

import contextlib
import functools
import os
from pathlib import Path

from ..wire.system import remove_unless_open

_NAME = "reserve"
_FOR_DELETING = 1024 * 1024  # bytes


def reserve_room(folder: Path) -> None:
    with contextlib.suppress(OSError):
        (path := folder / _NAME).touch()
        _resize(path, max(path.stat().st_size, _FOR_DELETING))


def adjust_room(folder: Path, growth: int) -> None:
    """The database file is yet to grow by this many bytes. Raises OSError if the disk has no room for that."""
    path = folder / _NAME
    with contextlib.suppress(FileNotFoundError):  # no run has begun since it was released
        try:
            _resize(path, _FOR_DELETING + growth)
        except OSError:
            if path.stat().st_size < growth + min(growth, _FOR_DELETING // 2):
                raise


def release_room(folder: Path) -> None:
    remove_unless_open(folder / _NAME)


def _resize(path: Path, size: int) -> None:
    with path.open("r+b", buffering=0) as file:
        while (lacking := size - file.seek(0, os.SEEK_END)) > 0:
            file.write(_filling()[:lacking])
        if lacking:
            file.truncate(size)


@functools.cache
def _filling() -> bytes:
    """Zeros would take no room on a disk that compresses."""
    return os.urandom(256 * 1024)
