"""The journal's SQLite file: its connection, its transactions, and its failures in plain words."""

from __future__ import annotations

import fcntl
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from ..runs.errors import JournalError, JournalFull
from ..runs.run import FORMAT
from ..wire.home import make_private
from .migrations import steps_from


class Database:
    """One connection, shared by a process's threads. With no path it lives in memory."""

    def __init__(self, path: Path | None) -> None:
        self.name = f"the journal {os.path.relpath(path)}" if path else "the recording"
        self.lock = threading.RLock()
        with self._explained(), _setting_up(path):
            # As a URI, since apsw takes no other name that isn't UTF-8.
            flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
            self._connection = apsw.Connection(path.absolute().as_uri() if path else ":memory:", flags)
            self._connection.set_busy_timeout(60_000)
            [(version,)] = self.rows("PRAGMA user_version")
            if version > FORMAT:
                raise JournalError(f"{self.name} has format {version}, from a newer crewtui. Upgrade to open it.")
            if version == 0:
                if self.rows("SELECT 1 FROM sqlite_master"):
                    raise JournalError(f"{self.name} is some other database. Move it away, or set CREWTUI_DIR.")
                self.rows("PRAGMA auto_vacuum = INCREMENTAL")  # so that pruning can shrink the file on a full disk
                self.rows("PRAGMA journal_mode = WAL")
            if version < FORMAT:
                with self.transaction():
                    self.rows(steps_from(version))
            self.rows("PRAGMA wal_autocheckpoint = 4000")  # pages; each checkpoint does wait for the disk
            self.rows("PRAGMA synchronous = NORMAL")  # a commit outlives the process, at no wait for the disk

    def rows(self, query: str, parameters: Any = ()) -> list[Any]:
        with self.lock, self._explained():
            return self._connection.execute(query, parameters).fetchall()

    @contextmanager
    def reading(self, query: str, parameters: Any) -> Iterator[Iterable[Any]]:
        """Rows one at a time, for when there may be very many."""
        with self.lock, self._explained(), closing(self._connection.execute(query, parameters)) as rows:
            yield rows

    def change(self, statement: str, parameters: Any = ()) -> int:
        """Run a statement, and count the rows that it changed."""
        with self.lock, self._explained():
            self._connection.execute(statement, parameters)
            return self._connection.changes()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.lock, self._explained():
            try:
                self._connection.execute("BEGIN IMMEDIATE")
                yield
                self._connection.execute("COMMIT")
            finally:
                if self._connection.in_transaction:  # some failures roll back by themselves
                    self._connection.execute("ROLLBACK")

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise JournalError(f"{self.name} can't be used: {error.strerror}.") from None
        except (apsw.CorruptError, apsw.NotADBError) as error:
            advice = "It is left as it is. Move it away, or set CREWTUI_DIR, to start a new one."
            raise JournalError(f"{self.name} is damaged ({error}). {advice}") from None
        except (apsw.FullError, apsw.IOError) as error:
            advice = (
                "Is the disk full? What was recorded is safe. `crewtui prune` makes room, and `crewtui replay` goes on."
            )
            raise JournalFull(f"{self.name} can't be written ({error}). {advice}") from None
        except apsw.Error as error:
            raise JournalError(f"{self.name} can't be used: {error}.") from None


@contextmanager
def _setting_up(path: Path | None) -> Iterator[None]:
    """One process at a time, since a switch to WAL doesn't wait for a busy database."""
    if path is None:
        yield
        return
    folder = os.open(make_private(path.parent), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if not path.exists():
            path.touch(0o600)
        yield
    finally:
        os.close(folder)
