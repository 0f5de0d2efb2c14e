"""Noticing that a file which the running crew has read has been saved since."""

from __future__ import annotations

import time
from collections.abc import Iterable
from pathlib import Path


class SourceWatch:
    def __init__(self, folder: str) -> None:
        self._folder, self._launched = folder, time.time()
        self._modified: dict[Path, float | None] = {}

    @property
    def files(self) -> list[Path]:
        return list(self._modified)

    def add(self, files: Iterable[str]) -> None:
        for path in (Path(self._folder, file) for file in files):
            modified = _modified(path)
            # The child may have read the file before a save that came after the launch, so that counts as a change.
            self._modified.setdefault(path, -1 if modified and self._launched < modified <= time.time() else modified)

    def changed(self) -> list[Path]:
        return [path for path, modified in list(self._modified.items()) if _modified(path) != modified]


def _modified(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except OSError:
        return None
