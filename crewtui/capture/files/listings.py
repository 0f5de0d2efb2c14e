"""Listing a folder. The program sees the overlay, and never the journal's folder, which has copies of its files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from ..overrides import overrides
from ..patching import Original
from . import overlay, paths, reads


def list_names(original: Original, path: Any = None) -> Any:
    if (folder := _noted(path)) is None:
        return original(path)
    names = _in_overlay(path, folder) if overlay.covered else original(path)
    shown = (name for name in map(os.fsdecode, names) if not _is_journal(folder, name))
    return list(map(os.fsencode, shown) if isinstance(path, bytes) else shown)


def list_entries(original: Original, path: Any = None) -> Any:
    if (folder := _noted(path)) is None:
        return original(path)
    if not overlay.covered:
        with original(path) as entries:
            return Entries(folder, list(entries))
    given = path if isinstance(path, int) else os.fspath(path or ".")
    return Entries(folder, [Entry(given, folder, name) for name in _in_overlay(path, folder)])


def _noted(path: Any) -> str | None:
    """Notes the read. Returns the folder's path, unless the real listing will do."""
    if paths.is_direct.get():
        return None
    folder = paths.descriptors.get(path) if isinstance(path, int) else paths.absolute("." if path is None else path)
    if folder:
        reads.note("folder", folder)
    return folder if overlay.covered or folder == os.path.dirname(overrides.memory_folder or "") else None


def _in_overlay(path: Any, folder: str) -> Any:
    with paths.directly():
        return paths.naming(path or ".", lambda: overlay.names_in(folder))


def _is_journal(folder: str, name: str) -> bool:
    return os.path.join(folder, name) == overrides.memory_folder


class Entry:
    """Like `os.DirEntry`, which can't be made by hand. It asks the wrapped functions, and so sees the overlay."""

    def __init__(self, given_folder: Any, folder: str, name: str) -> None:
        self.name = os.fsencode(name) if isinstance(given_folder, bytes) else name
        self.path = self.name if isinstance(given_folder, int) else os.path.join(given_folder, self.name)
        self._absolute = os.path.join(folder, name)

    def __fspath__(self) -> Any:
        return self.path

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return os.path.isdir(self._absolute) and (follow_symlinks or not self.is_symlink())

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return os.path.isfile(self._absolute) and (follow_symlinks or not self.is_symlink())

    def is_symlink(self) -> bool:
        return os.path.islink(self._absolute)

    def is_junction(self) -> bool:
        return False

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self._absolute, follow_symlinks=follow_symlinks)

    def inode(self) -> int:
        return self.stat(follow_symlinks=False).st_ino


class Entries:
    """Like what `os.scandir` returns."""

    def __init__(self, folder: str, entries: Iterable[Entry]) -> None:
        self._entries = (entry for entry in entries if not _is_journal(folder, os.fsdecode(entry.name)))

    def __iter__(self) -> Entries:
        return self

    def __next__(self) -> Entry:
        return next(self._entries)

    def __enter__(self) -> Entries:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries.close()
