"""A file lock for each live run, so that a run whose process has died is not taken for a running one."""

from __future__ import annotations

from pathlib import Path
from typing import IO

from ..runs.run import Status
from ..wire import system


class RunLocks:
    """A journal with no folder lives in memory, and needs none."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._held: dict[int, IO[bytes]] = {}

    def take(self, run_id: int) -> None:
        self._held[run_id] = self._file(run_id).open("wb")
        system.lock(self._held[run_id])

    def release(self, run_id: int) -> None:
        if lock := self._held.pop(run_id, None):
            lock.close()

    def remove(self, run_id: int) -> None:
        self.release(run_id)  # first, since Windows deletes no open file
        if self._folder:
            system.remove_unless_open(self._file(run_id))

    def status(self, run_id: int, stored: Status) -> Status:
        """A run is running only while some process holds its lock."""
        if stored != "running" or not self._folder:
            return stored
        return "running" if system.is_locked(self._file(run_id)) else "interrupted"

    def _file(self, run_id: int) -> Path:
        assert self._folder
        return self._folder / f"run-{run_id}.lock"
