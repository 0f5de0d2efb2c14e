"""DuckDB, whose statements change its database and write other files, all in native code."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .. import boundary
from ..files import overlay, paths
from ..files.native_writes import place_to_write, private_database
from ..overrides import overrides
from .statements import WatchedDatabase, code_of, may_run

_COPY_TO = re.compile(r"((?:^|;)\s*copy\b[^;]*?\bto\s+')([^']+)", re.IGNORECASE)
# Running CREATE OR REPLACE again leaves the database as running it once does.
_CHANGE = re.compile(
    r"(^|;) ?((WITH\b[^;]*\) ?)?(INSERT|UPDATE|DELETE|MERGE)|DROP|ALTER|TRUNCATE|CREATE(?! OR REPLACE)"
    r"|COPY(?![^;]*\bTO\b))\b"
)
_FILES = "SELECT database_name, path, database_name = current_database() FROM duckdb_databases() WHERE path NOT NULL"


def patch(duckdb: Any) -> None:
    if overrides.recording:
        return
    connect, connection = duckdb.connect, duckdb.DuckDBPyConnection

    @functools.wraps(connect)
    def connect_to_copy(database: Any = ":memory:", *args: Any, **options: Any) -> Any:
        path = paths.absolute(database)
        is_file = path and ":" not in os.path.splitdrive(database)[1]  # unlike :memory: and md:name
        return connect((path and is_file and private_database(path, ".wal")) or database, *args, **options)

    duckdb.connect = connect_to_copy
    for owner, position, execute in (connection, 1, connection.execute), (duckdb, 0, duckdb.execute):
        for name in ("execute", "executemany", "sql", "query"):
            setattr(owner, name, _watched(getattr(owner, name), name, position, execute))


def _watched(run: Callable[..., Any], name: str, position: int, execute: Callable[..., Any]) -> Callable[..., Any]:
    """`position` is that of the statement: 1 for a connection's method, and 0 for the module's function."""

    @functools.wraps(run)
    def watched(*args: Any, **options: Any) -> Any:
        if len(args) == position and "query" in options:
            args = (*args, options.pop("query"))
        if len(args) <= position or not isinstance(text := args[position], str) or not boundary.watching():
            return run(*args, **options)
        named = {"connection": options["connection"]} if "connection" in options else {}
        run_beside = functools.partial(execute, *args[:position], **named)
        database = _changed_by(text, run_beside)
        if database and not may_run(database, text, next(iter(args[position + 1 :]), None)):
            return run_beside("SELECT 1 WHERE false") if name.startswith("execute") else None
        text = _COPY_TO.sub(lambda found: found[1] + place_to_write(found[2]), text)
        return run(*args[:position], text, *args[position + 1 :], **options)

    return watched


def _changed_by(text: str, execute: Callable[[str], Any]) -> WatchedDatabase | None:
    """The database file that the statement changes, if any."""
    with boundary.unwatched(), suppress(Exception):  # the statement itself will meet the same error
        for name, path, is_current in execute(_FILES).fetchall() if _CHANGE.search(code_of(text)) else ():
            if is_current or f"{name}." in text:
                return WatchedDatabase.in_file(overlay.as_seen(os.path.abspath(path)))  # noqa: PTH100
    return None
