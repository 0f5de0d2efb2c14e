"""sqlite3 and aiosqlite. The classes are written in C, so a watched connection is one of a subclass."""

from __future__ import annotations

import contextvars
import functools
import os
import sqlite3
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from ...wire.system import WINDOWS
from .. import boundary
from ..files import paths
from ..files.native_writes import private_database
from ..native_functions import replace
from ..patching import Original, wrap_method
from ..replaced_classes import ReplacesOriginal
from . import libraries
from .statements import WatchedDatabase, may_run
from .subclassing import with_base

_FACTORY_POSITION = 4  # among the arguments after the database
_Plain = sqlite3.Connection


class Cursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        return super().execute(*(sql, parameters) if self._may_run(sql, parameters) else ("", ()))

    def executemany(self, sql: str, parameters: Any, /) -> Any:
        return super().executemany(sql, parameters) if self._may_run(sql, parameters) else self

    def executescript(self, script: str, /) -> Any:
        return super().executescript(script) if self._may_run(script, None) else self

    def _may_run(self, sql: str, parameters: Any) -> bool:
        return may_run(vars(self.connection)["_crewtui_database"], sql, parameters)


class Connection(_Plain, metaclass=ReplacesOriginal):
    _replaces = _Plain

    def __init__(self, database: Any, *args: Any, **options: Any) -> None:
        path = _watched_file(database)
        super().__init__(_as_opened(database), *args, **options)
        vars(self)["_crewtui_database"] = path and WatchedDatabase.in_file(path)

    def cursor(self, factory: Any = sqlite3.Cursor) -> Any:
        return super().cursor(with_base(factory, Cursor) if vars(self).get("_crewtui_database") else factory)

    def execute(self, *args: Any) -> Any:
        return Connection.cursor(self).execute(*args)

    def executemany(self, *args: Any) -> Any:
        return Connection.cursor(self).executemany(*args)

    def executescript(self, *args: Any) -> Any:
        return Connection.cursor(self).executescript(*args)


def patch(module: Any) -> None:
    replace(module, "connect", _connect)
    module.dbapi2.connect = module.connect
    module.dbapi2.Connection = module.Connection = Connection


def patch_aiosqlite(aiosqlite: Any) -> None:
    """It works in a thread of its own, which knows neither who is calling nor in which span."""
    wrap_method(aiosqlite.Connection, "__init__", _make_async_connection)
    wrap_method(aiosqlite.Connection, "_execute", _execute_in_context)


def _connect(original: Original, database: Any, *args: Any, **options: Any) -> Any:
    is_positional = len(args) > _FACTORY_POSITION
    factory = args[_FACTORY_POSITION] if is_positional else options.get("factory", _Plain)
    if _watched_file(database) and Connection not in getattr(factory, "__mro__", [Connection]):
        factory = Connection if factory is _Plain else type(factory.__name__, (factory, Connection), {})
    if is_positional:
        args = (*args[:_FACTORY_POSITION], factory, *args[_FACTORY_POSITION + 1 :])
    else:
        options["factory"] = factory
    is_ours = Connection in getattr(factory, "__mro__", ())
    return original(database if is_ours else _as_opened(database), *args, **options)


def _watched_file(database: Any) -> str | None:
    path = _file_of(database) if boundary.watching() else None
    return None if not path or paths.is_housekeeping(path) or libraries.called_by(*libraries.OWN_STORES) else path


def _as_opened(database: Any) -> Any:
    """SQLite opens its file in C, so a sandboxed run hands it a copy."""
    path = None if paths.is_direct.get() else _file_of(database)
    if not (copy := path and private_database(path, "-wal")):
        return database
    name = os.fsdecode(database)
    return f"file:{quote(copy)}?{urlsplit(name).query}" if name.startswith("file:") else copy


def _file_of(database: Any) -> str | None:
    name = os.fsdecode(database)
    if name.startswith("file:"):
        name = "" if "mode=memory" in name else unquote(urlsplit(name).path)
        name = name[1:] if WINDOWS and name[2:3] == ":" else name  # /C:/folder
    return None if name == ":memory:" else paths.absolute(name)


def _make_async_connection(original: Original, connection: Any, connector: Any, *args: Any, **kwargs: Any) -> None:
    def connect_unwatched() -> Any:
        with boundary.unwatched():
            return connector()

    is_own_store = libraries.called_by(*libraries.OWN_STORES)
    original(connection, connect_unwatched if is_own_store else connector, *args, **kwargs)


async def _execute_in_context(original: Original, connection: Any, work: Any, *args: Any, **kwargs: Any) -> Any:
    return await original(connection, functools.partial(contextvars.copy_context().run, work), *args, **kwargs)
