"""What leaves the process other than through files: HTTP, mail, other processes, databases and sockets.

No library is imported in order to patch it. Each is patched if and when the program imports it.
"""

from __future__ import annotations

import functools
import importlib
import os
import sys
from types import ModuleType
from typing import Any

from ...wire.system import WINDOWS
from .. import boundary
from ..native_functions import replace
from ..overrides import overrides
from ..patching import Original, when_imported
from . import forks, models, sockets

# A module, and the function here that patches it.
_PATCHES = (
    ("aiohttp", "via_aiohttp.patch"),
    ("http.client", "via_http_client.patch"),
    ("httpx", "via_httpx.patch"),
    ("httpx2", "via_httpx.patch"),
    ("urllib3.connectionpool", "via_urllib3.patch"),
    ("smtplib", "mail.patch"),
    ("subprocess", "processes.patch"),
    ("asyncio", "processes.patch_asyncio"),
    ("sqlite3", "via_sqlite.patch"),
    ("aiosqlite", "via_sqlite.patch_aiosqlite"),
    ("duckdb", "via_duckdb.patch"),
    ("asyncpg", "via_sql_servers.patch_asyncpg"),
    ("psycopg", "via_sql_servers.patch_psycopg"),
    ("psycopg2", "via_sql_servers.patch_psycopg2"),
    ("pymysql", "via_sql_servers.patch_pymysql"),
    ("socket", "sockets.patch"),
    ("ssl", "sockets.patch_ssl"),
    ("asyncio", "sockets.patch_asyncio"),
    ("multiprocessing.spawn", "sockets.patch_spawning"),
    ("curl_cffi", "native_drivers.patch_curl_cffi"),
    ("grpc._channel", "native_drivers.patch_grpc"),
    ("grpc.aio._channel", "native_drivers.patch_grpc"),
    ("polars", "native_drivers.patch_polars"),
    ("pyarrow.dataset", "native_drivers.patch_arrow_datasets"),
    ("pycurl", "native_drivers.patch_pycurl"),
    ("uvloop", "native_drivers.patch_uvloop"),
    *(
        (driver, "native_drivers.patch_connect")
        for driver in ("mariadb", "mysql.connector", "MySQLdb", "pymssql", "pyodbc")
    ),
)


def install(model_calls: models.ModelCalls) -> None:
    models.calls = model_calls
    if not overrides.recording:
        forks.install()
    sockets.install()
    replace(os, "system", _system)
    for library, patcher in _PATCHES:
        when_imported(library, functools.partial(_patch, patcher))


def import_patchers() -> None:
    """Ahead of a run, for the libraries that are loaded. It patches nothing."""
    for library, patcher in _PATCHES:
        if library in sys.modules:
            importlib.import_module(f".{patcher.partition('.')[0]}", __name__)


def _patch(patcher: str, library: ModuleType) -> None:
    module, _, function = patcher.partition(".")
    getattr(importlib.import_module(f".{module}", __name__), function)(library)


def _system(original: Original, command: Any) -> Any:
    if not boundary.watching():
        return original(command)
    import subprocess

    code = subprocess.call(os.fspath(command), shell=True, close_fds=False)
    return code if WINDOWS else code << 8 if code >= 0 else -code  # as the C library gives it
