"""Writing runs to their files. Whatever goes wrong here loses the recording, and never reaches the program."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import threading
import time
import weakref
from collections.abc import Iterator
from pathlib import Path

from ..capture import faults, missing_keys
from ..capture.files.paths import directly
from ..wire.home import make_private
from ..wire.protocol import ErrorInfo, Json
from ..wire.run_files import BLOCK, FOLDER, LARGEST_FILE, SUFFIX, Head, Source, sweep
from ..wire.system import lock
from .backlog import RunLink, Timed
from .lines import Lines
from .runs import RecordedRun
from .tally import Tally

_SWEPT_AT_ONCE = 300  # files. With more, no request should wait for a sweep


class RunFiles:
    """The folder that a process writes to, and its share in keeping that under the cap."""

    def __init__(self, state_folder: Path, cap: int, tally: Tally) -> None:
        self.folder, self.tally = state_folder / FOLDER, tally
        self.largest = min(cap // 2, LARGEST_FILE)
        self._cap, self._room, self._files = cap, 0, 0  # `_room` is what may be written before the next sweep
        self._sweeping = threading.Lock()
        self._links: weakref.WeakSet[FileLink] = weakref.WeakSet()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._leave_to_parent)

    def open(self, run: RecordedRun, head: Head, source: Source) -> RunLink:
        now = time.time()
        moment = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now)) + f"{now % 1:.6f}"[1:8]
        link = FileLink(self, self.folder / f"{moment}-{os.urandom(6).hex()}{SUFFIX}", run)
        self._links.add(link)
        link.begin(head, source)
        return link

    def create(self, path: Path) -> io.FileIO:
        try:
            return io.FileIO(path, "xb")
        except FileNotFoundError:
            make_private(self.folder.parent)
            make_private(self.folder)
            return io.FileIO(path, "xb")

    def note_written(self, size: int) -> None:
        self._room -= size
        if self._room < 0 and self._sweeping.acquire(blocking=False):
            if self._files < _SWEPT_AT_ONCE:
                self._sweep()
            else:
                threading.Thread(target=self._sweep, name="crewtui sweep", daemon=True).start()

    def _leave_to_parent(self) -> None:
        """In a forked process, which shares the open files and their locks."""
        self._sweeping = threading.Lock()
        for link in list(self._links):
            link.abandon()
        self._links.clear()

    def _sweep(self) -> None:
        """Other processes write too, so each takes only a tenth of the room that it finds."""
        try:
            with contextlib.suppress(OSError), directly():
                self._files, size, dropped = sweep(self.folder, self._cap)
                self._room = max(self._cap - size, 0) // 10
                if dropped:
                    self.tally.tell("dropped", count=dropped)
        finally:
            self._sweeping.release()


class FileLink(RunLink):
    """It writes before and after each call, so that a kill loses next to nothing."""

    def __init__(self, files: RunFiles, path: Path, run: RecordedRun) -> None:
        super().__init__()
        self._files, self._path = files, path
        self._lines = Lines(run)
        self._lock = threading.RLock()
        self._file: io.FileIO | None = None
        self._waiting: list[Json] = []
        self._size = self._keys = 0
        self._ending: Json | None = None  # while the run has ended
        self._is_lost = False

    def begin(self, head: Head, source: Source) -> None:
        with self._writing():
            self._lines.learn(head["inputs"], source["argv"])
            self._waiting += [dict(head), dict(source)]
            self._open(self._files.create(self._path))
            self._files.note_written(BLOCK)
            self._flush()
            self._files.tally.note_run()

    def take(self, messages: list[Timed]) -> None:
        if self._is_lost:
            return
        with self._writing():
            self._waiting += [self._lines.record_of(*timed) for timed in messages]
            if self._ending or len(self._waiting) > 100 or any(self._lines.is_urgent(each) for _, each in messages):
                self._flush()

    def resume(self) -> None:
        with self._writing():
            self._ending = None

    def end(self, status: str, error: ErrorInfo | None, result: str, log: str) -> None:
        with self._writing():
            self._ending = {"type": "end", "error": error, "result": result, "cost": 0, "log": log, "status": status}
            self._flush()

    def abandon(self) -> None:
        self._lock, self._is_lost = threading.RLock(), True
        self._close()

    def _flush(self) -> None:
        if self._is_lost:
            return self._waiting.clear()
        if len(missing_keys.templates) > self._keys:
            had = list(missing_keys.templates.items())[self._keys :]
            self._waiting += [{"type": "keep", "key": key, "values": [value]} for key, value in had]
            self._keys += len(had)
        records, self._waiting = self._waiting, []
        if self._file is None:
            try:
                self._open(io.FileIO(self._path, "r+b"))
            except FileNotFoundError:  # it has been dropped or pruned since it ended
                return self.abandon()
        assert self._file
        if self._lines.has_learnt() and self._size:
            self._hide_again(self._file)
        records += [self._ending | {"cost": self._lines.cost}] if self._ending else []
        data = b"".join(map(self._lines.encoded, records))
        if self._size + len(data) > self._files.largest:
            raise OSError(errno.EFBIG, f"a run was past the limit of {self._files.largest / 2**20:.3g} MB for one")
        _write(self._file, data)
        self._size += len(data)
        if self._ending:
            self._close()
        return self._files.note_written(len(data))

    def _open(self, file: io.FileIO) -> None:
        self._file = file
        file.seek(0, os.SEEK_END)
        with contextlib.suppress(OSError):  # without locks, a run that is under way only looks interrupted
            lock(file, wait=False)

    def _hide_again(self, file: io.FileIO) -> None:
        """A token is not recognised until it is first sent. This is the one time that a file is rewritten."""
        data = self._path.read_bytes()
        if (hidden := self._lines.hidden_again(data)) != data:
            file.seek(0)
            _write(file, hidden)
            self._size = file.truncate()

    def _close(self) -> None:
        if file := self._file:
            self._file = None
            with contextlib.suppress(OSError):
                file.close()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock, directly():
            try:
                yield
            except Exception as error:
                was_lost, self._is_lost = self._is_lost, True
                self._close()
                with contextlib.suppress(OSError):
                    if not self._size:
                        self._path.unlink()
                if isinstance(error, OSError) and not was_lost:
                    place = "" if error.errno == errno.EFBIG else f"{self._files.folder} can't be written: "
                    self._files.tally.note_loss(f"{place}{error.strerror}")
                elif not was_lost:
                    faults.report(error)


def _write(file: io.FileIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]
