"""The journal's SQLite file: its format, its transactions, and its failures in plain words."""

from __future__ import annotations

import fcntl
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from ..wire.home import make_private
from .errors import JournalError

FORMAT = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, parent INTEGER, root INTEGER, created REAL, memory_as_of REAL, status TEXT,
    happened INTEGER DEFAULT 0, is_sample INTEGER, title TEXT, plan TEXT, error TEXT, log TEXT
);
CREATE TABLE spans (
    run INTEGER, id INTEGER, parent INTEGER, kind TEXT, name TEXT, agent TEXT, entered INTEGER, exited INTEGER,
    started REAL, ended REAL, source TEXT, edited INTEGER, failed INTEGER,
    prompt_tokens INTEGER, completion_tokens INTEGER, cost REAL,
    place TEXT, key TEXT, digest TEXT, request TEXT, outcome TEXT, original TEXT, origin INTEGER, info TEXT,
    PRIMARY KEY (run, id)
) WITHOUT ROWID;
CREATE INDEX side_effects ON spans (name, run) WHERE kind IN ('tool', 'file');
CREATE TABLE pieces (hash TEXT PRIMARY KEY, previous TEXT, body TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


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
            if version < FORMAT:
                if self.rows("SELECT 1 FROM sqlite_master"):
                    raise JournalError(f"{self.name} is some other database. Move it away, or set CREWTUI_DIR.")
                self.rows("PRAGMA journal_mode = WAL")
                self.rows(_SCHEMA)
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
            advice = "Is the disk full? What was recorded is safe, and `crewtui replay` goes on from there."
            raise JournalError(f"{self.name} can't be written ({error}). {advice}") from None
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
