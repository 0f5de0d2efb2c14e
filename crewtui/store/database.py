"""The journal's SQLite file: its connection, its transactions, and its failures in plain words."""

from __future__ import annotations

import errno
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import apsw

from ..runs.errors import JournalError, JournalFull
from ..runs.run import FORMAT
from ..wire.home import make_private
from ..wire.system import WINDOWS, lock, relative_path
from .migrations import steps_from
from .network_folders import is_on_a_network
from .reserve import adjust_room

_PAGES_IN_STEP = 32
_FULL_ADVICE = "Is the disk full? What was recorded is safe. `crewtui prune` makes room, and `crewtui replay` goes on."
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS, errno.EBADF)
_LACKING = {
    **dict.fromkeys([apsw.SQLITE_IOERR_LOCK, apsw.SQLITE_IOERR_RDLOCK, apsw.SQLITE_IOERR_SHMLOCK], "file locks"),
    apsw.SQLITE_IOERR_SHMMAP: "the shared memory that SQLite needs",
}


class Database:
    """One connection, shared by a process's threads. With no path it lives in memory."""

    def __init__(self, path: Path | None) -> None:
        self.name = f"the journal {relative_path(path)}" if path else "the recording"
        self.lock = threading.RLock()
        self._path = path
        self._explaining = _Explaining(self.name)
        self._steps = 0  # its size when the reserve was last adjusted
        is_remote = bool(path and is_on_a_network(path.parent))
        with self._explaining, _setting_up(path, is_remote):
            # As a URI, since apsw takes no other name that isn't UTF-8.
            flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
            self._connection = apsw.Connection(_uri(path) if path else ":memory:", flags)
            self._connection.set_busy_timeout(60_000)
            if WINDOWS and hasattr(self._connection, "setlk_timeout"):
                self._connection.setlk_timeout(0, 0)  # try again rather than wait in the system, which Wine never ends
            if is_remote:  # the only way to open a journal that was moved here, without the shared memory of its log
                self.rows("PRAGMA locking_mode = EXCLUSIVE")
            [(version,)] = self.rows("PRAGMA user_version")
            if version > FORMAT:
                raise JournalError(f"{self.name} has format {version}, from a newer crewtui. Upgrade to open it.")
            if version == 0:
                if self.rows("SELECT 1 FROM sqlite_master"):
                    raise JournalError(f"{self.name} is some other database. Move it away, or set CREWTUI_DIR.")
                self.rows("PRAGMA auto_vacuum = INCREMENTAL")  # so that pruning can shrink the file on a full disk
            if is_remote:
                # Machines share no memory, which a write-ahead log needs. A rollback journal needs only file locks.
                self.rows("PRAGMA journal_mode = TRUNCATE; PRAGMA locking_mode = NORMAL; PRAGMA user_version")
            elif version == 0:
                self.rows("PRAGMA journal_mode = WAL")
            self.rows("PRAGMA secure_delete = ON")  # so that a purged secret is gone from the file
            if version < FORMAT:
                with self.transaction():
                    self.rows(steps_from(version))
            self.rows("PRAGMA wal_autocheckpoint = 4000")  # pages; each checkpoint does wait for the disk
            self.rows("PRAGMA synchronous = NORMAL")  # a commit outlives the process, at no wait for the disk

    def rows(self, query: str, parameters: Any = ()) -> list[Any]:
        with self.lock, self._explaining:
            return self._connection.execute(query, parameters).fetchall()

    @contextmanager
    def reading(self, query: str, parameters: Any) -> Iterator[Iterable[Any]]:
        """Rows one at a time, for when there may be very many."""
        with self.lock, self._explaining, closing(self._connection.execute(query, parameters)) as rows:
            yield rows

    def change(self, statement: str, parameters: Any = ()) -> int:
        """Run a statement, and count the rows that it changed."""
        with self.lock, self._explaining:
            self._connection.execute(statement, parameters)
            return self._connection.changes()

    def change_each(self, statement: str, rows: Iterable[Any]) -> None:
        with self.lock, self._explaining:
            self._connection.executemany(statement, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.lock, self._explaining:
            try:
                self._connection.execute("BEGIN IMMEDIATE")
                yield
                self._keep_room()
                self._connection.execute("COMMIT")
            finally:
                if self._connection.in_transaction:  # some failures roll back by themselves
                    self._connection.execute("ROLLBACK")

    def close(self) -> None:
        with self.lock:
            self._connection.close()
            if self._path and self._steps and not self._path.with_name(f"{self._path.name}-wal").exists():
                with suppress(OSError):
                    adjust_room(self._path.parent, 0)

    def _keep_room(self) -> None:
        """Make sure that the database file has room for the commit. Otherwise a full disk could not even be pruned."""
        if self._path:
            [(pages,)] = self._connection.execute("PRAGMA page_count")
            if (steps := pages // _PAGES_IN_STEP) != self._steps:
                [(page_size,)] = self._connection.execute("PRAGMA page_size")
                adjust_room(self._path.parent, max(pages * page_size - self._path.stat().st_size, 0))
                self._steps = steps


class _Explaining:
    """Raises the failures inside it in plain words. It is around every statement, too often to be a generator."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        return None

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, (OSError, apsw.Error)):
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> JournalError:
        if isinstance(error, OSError):
            if error.errno in _NO_LOCKS:
                return self._unsuitable_folder(f"file locks ({error.strerror})")
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                return JournalFull(f"{self._name} can't be written ({error.strerror}). {_FULL_ADVICE}")
            return JournalError(f"{self._name} can't be used: {error.strerror}.")
        if isinstance(error, (apsw.CorruptError, apsw.NotADBError)):
            advice = "It is left as it is. Move it away, or set CREWTUI_DIR, to start a new one."
            return JournalError(f"{self._name} is damaged ({error}). {advice}")
        if isinstance(error, (apsw.FullError, apsw.IOError)):
            if lacking := _LACKING.get(getattr(error, "extendedresult", 0)):
                return self._unsuitable_folder(lacking)
            return JournalFull(f"{self._name} can't be written ({error}). {_FULL_ADVICE}")
        return JournalError(f"{self._name} can't be used: {error}.")

    def _unsuitable_folder(self, lacking: str) -> JournalError:
        reason = f"its folder doesn't support {lacking}, as some network folders don't"
        return JournalError(f"{self._name} can't be used: {reason}. Set CREWTUI_DIR to a folder on a local disk.")


def _uri(path: Path) -> str:
    """SQLite takes no host, so the server of a Windows share becomes part of the path."""
    uri = path.absolute().as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


@contextmanager
def _setting_up(path: Path | None, is_remote: bool) -> Iterator[None]:
    """One process at a time, since a switch to WAL doesn't wait for a busy database."""
    if path is None:
        yield
        return
    folder = make_private(path.parent)
    if is_remote or WINDOWS:  # there, a folder can't be locked
        held = os.open(folder / "setup.lock", os.O_RDWR | os.O_CREAT, 0o600)
    else:
        held = os.open(folder, os.O_RDONLY)
    try:
        lock(held)
        if not path.exists():
            path.touch(0o600)
        yield
    finally:
        os.close(held)
