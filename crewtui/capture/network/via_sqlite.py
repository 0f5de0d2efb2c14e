"""sqlite3 and aiosqlite. The classes are written in C, so a watched connection is one of a subclass."""

from __future__ import annotations

import contextvars
import functools
import os
import sqlite3
from typing import Any
from urllib.parse import unquote, urlsplit

from .. import boundary
from ..files import places
from ..native_functions import replace
from ..patching import Original, wrap_method
from . import libraries
from .statements import Database, may_run
from .subclassing import with_base

_FACTORY_POSITION = 4  # among the arguments after the database


class Cursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        return super().execute(*(sql, parameters) if self._may_run(sql, parameters) else ("", ()))

    def executemany(self, sql: str, parameters: Any, /) -> Any:
        return super().executemany(sql, parameters) if self._may_run(sql, parameters) else self

    def executescript(self, script: str, /) -> Any:
        return super().executescript(script) if self._may_run(script, None) else self

    def _may_run(self, sql: str, parameters: Any) -> bool:
        return may_run(vars(self.connection)["_crewtui_database"], sql, parameters)


class Connection(sqlite3.Connection):
    def cursor(self, factory: Any = sqlite3.Cursor) -> Any:
        is_watched = "_crewtui_database" in vars(self)  # not yet, in a subclass's __init__
        return super().cursor(with_base(factory, Cursor) if is_watched else factory)

    def execute(self, *args: Any) -> Any:
        return Connection.cursor(self).execute(*args)

    def executemany(self, *args: Any) -> Any:
        return Connection.cursor(self).executemany(*args)

    def executescript(self, *args: Any) -> Any:
        return Connection.cursor(self).executescript(*args)


def patch(module: Any) -> None:
    replace(module, "connect", _connect)
    module.dbapi2.connect = module.connect


def patch_aiosqlite(aiosqlite: Any) -> None:
    """It works in a thread of its own, which knows neither who is calling nor in which span."""
    wrap_method(aiosqlite.Connection, "__init__", _make_async_connection)
    wrap_method(aiosqlite.Connection, "_execute", _execute_in_context)


def _connect(original: Original, database: Any, *args: Any, **options: Any) -> Any:
    path = _file_of(database) if boundary.watching() else None
    if path is None or places.is_housekeeping(path) or libraries.called_by(*libraries.OWN_STORES):
        return original(database, *args, **options)
    positional = list(args)
    if len(args) > _FACTORY_POSITION:
        positional[_FACTORY_POSITION] = with_base(args[_FACTORY_POSITION], Connection)
    else:
        options["factory"] = with_base(options.get("factory", sqlite3.Connection), Connection)
    connection = original(database, *positional, **options)
    if isinstance(connection, Connection):
        vars(connection)["_crewtui_database"] = Database.in_file(path)
    return connection


def _file_of(database: Any) -> str | None:
    name = os.fsdecode(database)
    if name.startswith("file:"):
        name = "" if "mode=memory" in name else unquote(urlsplit(name).path)
    return None if name == ":memory:" else places.absolute(name)


def _make_async_connection(original: Original, connection: Any, connector: Any, *args: Any, **kwargs: Any) -> None:
    def connect_unwatched() -> Any:
        with boundary.unwatched():
            return connector()

    is_own_store = libraries.called_by(*libraries.OWN_STORES)
    original(connection, connect_unwatched if is_own_store else connector, *args, **kwargs)


async def _execute_in_context(original: Original, connection: Any, work: Any, *args: Any, **kwargs: Any) -> Any:
    return await original(connection, functools.partial(contextvars.copy_context().run, work), *args, **kwargs)
