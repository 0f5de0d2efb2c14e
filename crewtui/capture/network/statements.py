"""What an SQL statement does, and whether it may run. No result is stored, so a write is never served."""

from __future__ import annotations

import functools
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from .. import boundary, environment, scopes, spans
from ..files import paths, reads
from ..overrides import overrides
from .request_span import announce, in_program, off_loop

Effect = Literal["none", "reads", "writes"]

_NOT_CODE = re.compile(r"""--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|"[^"]*"|`[^`]*`|\$(\w*)\$.*?\$\1\$""", re.DOTALL)
_TRIGGER_BODY = re.compile(r"(TRIGGER IF NOT EXISTS)\b.*?; ?END\b")
_SET_UP = re.compile(
    r"$|(BEGIN|START|COMMIT|END|ROLLBACK|SAVEPOINT|RELEASE|SET(?! GLOBAL| PASSWORD)|RESET|PRAGMA|USE|DISCARD|DEALLOCATE"
    r"|CLOSE|LISTEN|UNLISTEN|ATTACH|DETACH|VACUUM|ANALYZE)\b|CREATE (TEMP|(\w+ ){1,3}IF NOT EXISTS)"
)
_QUERY = re.compile(r"(SELECT|WITH|VALUES|TABLE|SHOW|EXPLAIN|DESCRIBE|DESC|DECLARE|FETCH|MOVE)\b|COPY .* TO STDOUT")
_CHANGE = re.compile(
    r"\b(INTO|DELETE|(?<!FOR )(?<!KEY )UPDATE|NEXTVAL|SETVAL|NEXT VALUE FOR|PG_NOTIFY|PG_(CANCEL|TERMINATE)_BACKEND"
    r"|DBLINK_EXEC|LO_(CREATE?|IMPORT|PUT|UNLINK))\b"
    # A function of the user's, whose name says that it writes.
    r"|(?<![A-Z0-9])(INSERT|UPSERT|UPDATE|DELETE|CREATE|DROP|SAVE|SEND|POST|ENQUEUE|INCREMENT)(_\w+ ?|(?<=SEND))\("
)
_MOST_REPEATS = 100  # after this many of one statement in one step, the rest are treated like the last
_LONGEST_SHOWN = 10_000

_repeats = scopes.per_run(Counter[tuple[int, str, str]])
_last_answer = scopes.per_run(dict[tuple[int, str, str], bool])


@dataclass(frozen=True)
class WatchedDatabase:
    name: str  # host:port/database, or a file's path
    path: str = ""  # SQLite's

    @classmethod
    def on_server(cls, host: Any, port: Any, name: Any) -> WatchedDatabase:
        return cls(f"{host or 'localhost'}{f':{port}' if port else ''}/{_text(name or '')}")

    @classmethod
    def in_file(cls, path: str) -> WatchedDatabase:
        return cls(paths.name_of(path), path)


def before_connecting(database: WatchedDatabase, password: Any) -> None:
    """A connection changes nothing, so it matters only where nothing may leave the process."""
    if in_program():
        spans.hide(password := _text(password or ""))
        if overrides.offline and boundary.watching():
            announce("sql", f"connect to {database.name}", database.name, database.name, reads=True)
        environment.require_real_keys(password)


def may_run(database: WatchedDatabase, statement: Any, values: Any = None) -> bool:
    """Whether the statement may run. If not, the caller skips it as though it had succeeded."""
    if not boundary.watching() or (effect := effect_of(text := _text(statement))) == "none":
        return True
    if database.path and effect == "reads":
        reads.note("file", database.path)
        reads.note("file", f"{database.path}-wal")
        return True
    span = spans.current.get()
    key = span.id if span else 0, database.name, text
    repeats = _repeats()
    repeats[key] += 1
    if repeats[key] <= _MOST_REPEATS:
        body = f"{text}\n{values!r}" if values and isinstance(values, (list, tuple, dict)) else text
        action = f"{' '.join(text.split()[:3])} in {database.name}"
        is_allowed = announce("sql", action, database.name, database.name, body[:_LONGEST_SHOWN], effect == "reads")
        if repeats[key] < _MOST_REPEATS:
            return is_allowed
        _last_answer()[key] = is_allowed
    return _last_answer().get(key, False)


async def may_run_async(database: WatchedDatabase, statement: Any, values: Any = None) -> bool:
    if not boundary.watching() or effect_of(_text(statement)) == "none":
        return True
    return await off_loop(functools.partial(may_run, database, statement, values))


@functools.lru_cache(maxsize=1024)
def effect_of(text: str) -> Effect:
    code = _TRIGGER_BODY.sub(r"\1", code_of(text))
    statements = [each for part in code.split(";") if not _SET_UP.match(each := part.lstrip("( ").rstrip())]
    if any(not _QUERY.match(each) or _CHANGE.search(each) for each in statements):
        return "writes"
    return "reads" if statements else "none"


def code_of(text: str) -> str:
    """The statements in capitals and on one line, without their comments and whatever is quoted."""
    return " ".join(_NOT_CODE.sub(" ", text).upper().split())


def _text(value: Any) -> str:
    return bytes(value).decode(errors="replace") if isinstance(value, (bytes, bytearray)) else str(value)
