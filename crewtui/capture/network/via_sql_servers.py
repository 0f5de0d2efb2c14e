"""The drivers of database servers: psycopg 3, psycopg2, asyncpg and PyMySQL. SQLAlchemy is built on them."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .. import boundary
from ..native_functions import replace
from ..patching import Original, wrap, wrap_method
from .request_span import not_made, off_loop
from .statements import WatchedDatabase, before_connecting, may_run, may_run_async
from .subclassing import with_base

# psycopg 3


def patch_psycopg(psycopg: Any) -> None:
    wrap_method(psycopg.Connection, "connect", _psycopg_connect)
    wrap_method(psycopg.AsyncConnection, "connect", _psycopg_connect_async)
    psycopg.connect = psycopg.Connection.connect
    for name in ("execute", "executemany"):
        for cursor in (psycopg.Cursor, psycopg.ServerCursor):
            wrap_method(cursor, name, _psycopg_execute)
        for cursor in (psycopg.AsyncCursor, psycopg.AsyncServerCursor):
            wrap_method(cursor, name, _psycopg_execute_async)
    for cursor in (psycopg.Cursor, psycopg.AsyncCursor):
        wrap_method(cursor, "stream", _psycopg_transfer)
        wrap_method(cursor, "copy", _psycopg_transfer)


def _psycopg_connect(original: Original, cls: Any, conninfo: str = "", **options: Any) -> Any:
    _before_postgres(sys.modules["psycopg.conninfo"].conninfo_to_dict(conninfo) | options)
    return original(cls, conninfo, **options)


async def _psycopg_connect_async(original: Original, cls: Any, conninfo: str = "", **options: Any) -> Any:
    settings = sys.modules["psycopg.conninfo"].conninfo_to_dict(conninfo) | options
    await off_loop(functools.partial(_before_postgres, settings))
    return await original(cls, conninfo, **options)


def _psycopg_execute(original: Original, cursor: Any, query: Any, *args: Any, **options: Any) -> Any:
    is_allowed = may_run(*_postgres_statement(cursor, query), args[0] if args else options.get("params"))
    return original(cursor, query, *args, **options) if is_allowed else cursor


async def _psycopg_execute_async(original: Original, cursor: Any, query: Any, *args: Any, **options: Any) -> Any:
    is_allowed = await may_run_async(*_postgres_statement(cursor, query), args[0] if args else options.get("params"))
    return await original(cursor, query, *args, **options) if is_allowed else cursor


def _psycopg_transfer(original: Original, cursor: Any, *args: Any, **options: Any) -> Any:
    database, text = _postgres_statement(cursor, args[0] if args else options.get("query", options.get("statement")))
    if not may_run(database, text):
        raise not_made(database.name)
    return original(cursor, *args, **options)


def _before_postgres(settings: dict[str, Any]) -> None:
    database = WatchedDatabase.on_server(settings.get("host"), settings.get("port"), settings.get("dbname"))
    before_connecting(database, settings.get("password"))


def _postgres_statement(cursor: Any, query: Any) -> tuple[WatchedDatabase, Any]:
    if cursor.connection.closed:
        return WatchedDatabase(""), ""  # the driver is about to raise its own error
    info = cursor.connection.info
    text = query.as_string(cursor) if hasattr(query, "as_string") else query
    return WatchedDatabase.on_server(info.host, info.port, info.dbname), "?".join(getattr(query, "strings", ())) or text


# psycopg2


def patch_psycopg2(psycopg2: Any) -> None:
    extensions = psycopg2.extensions

    class Cursor(extensions.cursor):  # type: ignore[name-defined,misc]
        def execute(self, query: Any, vars: Any = None) -> Any:
            return super().execute(query, vars) if may_run(*_postgres_statement(self, query), vars) else None

        def executemany(self, query: Any, vars_list: Any) -> Any:
            is_allowed = may_run(*_postgres_statement(self, query), vars_list)
            return super().executemany(query, vars_list) if is_allowed else None

        def callproc(self, name: str, *args: Any) -> Any:
            return super().callproc(name, *args) if may_run(*_postgres_statement(self, f"CALL {name}"), args) else None

        def copy_expert(self, sql: Any, *args: Any, **options: Any) -> Any:
            return super().copy_expert(sql, *args, **options) if may_run(*_postgres_statement(self, sql)) else None

        def copy_from(self, file: Any, table: str, *args: Any, **options: Any) -> Any:
            is_allowed = may_run(*_postgres_statement(self, f"COPY {table} FROM STDIN"))
            return super().copy_from(file, table, *args, **options) if is_allowed else None

    class Connection(extensions.connection):  # type: ignore[name-defined,misc]
        def cursor(self, name: Any = None, cursor_factory: Any = None, *args: Any, **options: Any) -> Any:
            factory = with_base(cursor_factory or self.cursor_factory or extensions.cursor, Cursor)
            return super().cursor(name, factory, *args, **options)

    def connect(original: Original, dsn: str, connection_factory: Any = None, **options: Any) -> Any:
        _before_postgres(extensions.parse_dsn(dsn))
        return original(dsn, with_base(connection_factory or extensions.connection, Connection), **options)

    replace(psycopg2, "_connect", connect)


# asyncpg

_SKIPPED = {"execute": str, "fetch": list, "fetchmany": list}  # what makes the result of a statement that is skipped


def patch_asyncpg(asyncpg: Any) -> None:
    wrap("asyncpg.connect_utils:_connect_addr", _asyncpg_connect)
    for name in ("execute", "executemany", "fetch", "fetchmany", "fetchrow", "fetchval", "_copy_in"):
        wrap_method(asyncpg.Connection, name, _asyncpg_execute)
        wrap_method(asyncpg.prepared_stmt.PreparedStatement, name, _asyncpg_execute)


async def _asyncpg_connect(original: Original, **options: Any) -> Any:
    database = _asyncpg_database(options["addr"], options["params"])
    await off_loop(functools.partial(before_connecting, database, options["params"].password))
    with boundary.unwatched():
        return await original(**options)


async def _asyncpg_execute(original: Original, owner: Any, *args: Any, **options: Any) -> Any:
    if is_prepared := hasattr(owner, "get_query"):
        connection, query = owner._connection, owner.get_query()
    else:
        connection, query = owner, args[0] if args else options.get("query", options.get("command"))
    database = _asyncpg_database(connection._addr, connection._params)
    if await may_run_async(database, query, args if is_prepared else args[1:]):
        return await original(owner, *args, **options)
    return _SKIPPED.get(original.__name__, lambda: None)()


def _asyncpg_database(address: Any, params: Any) -> WatchedDatabase:
    host, port = address if isinstance(address, tuple) else (address, None)
    return WatchedDatabase.on_server(host, port, params.database)


# PyMySQL


def patch_pymysql(pymysql: Any) -> None:
    wrap_method(pymysql.connections.Connection, "connect", _pymysql_connect)
    wrap_method(pymysql.connections.Connection, "query", _pymysql_query)


def _pymysql_connect(original: Original, connection: Any, *args: Any, **options: Any) -> Any:
    before_connecting(WatchedDatabase.on_server(connection.host, connection.port, connection.db), connection.password)
    with boundary.unwatched():
        return original(connection, *args, **options)


def _pymysql_query(original: Original, connection: Any, sql: Any, *args: Any, **options: Any) -> Any:
    is_allowed = may_run(WatchedDatabase.on_server(connection.host, connection.port, connection.db), sql)
    return original(connection, sql if is_allowed else "DO 0", *args, **options)  # the cursor reads a result next
