"""Values stored once, by content.

A request's long list (a model's messages, a task's context) is a chain in which each row names the one before it.
Each turn of an agent loop then adds only its new messages, however long the conversation is.
"""

from __future__ import annotations

import itertools
import json
import operator
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any

from ..runs.errors import JournalError
from ..runs.hashing import hashed
from .database import Database

ValueRow = tuple[str, str | None, str]  # its hash, the previous row's hash, and its JSON
Renamed = dict[str | None, str | None]  # new hashes by old ones

compact = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_CACHED_VALUES = 256
_CACHED_CHAINS = 16
_ADD_ROW = "INSERT OR IGNORE INTO pieces VALUES (?, ?, ?)"
_CACHED_ROWS, _SMALL_ROW = 1024, 8192  # rows, and bytes
# A row, and the small ones that were stored around the same time. A query costs as much as ten rows do.
_ROWS_NEAR = f"""SELECT near.hash, near.previous, near.body FROM pieces AS wanted
    JOIN pieces AS near ON near.rowid BETWEEN wanted.rowid & ~31 AND wanted.rowid | 31
    WHERE wanted.hash = ? AND (near.rowid = wanted.rowid OR octet_length(near.body) < {_SMALL_ROW})"""
_ROWS_NAMED = "SELECT pieces.rowid, hash, previous, body FROM json_each(?) JOIN pieces ON hash = value"
_REACHABLE = """WITH RECURSIVE reachable(hash) AS (
    SELECT request FROM spans UNION SELECT outcome FROM spans UNION
    SELECT original FROM spans UNION SELECT previous FROM pieces JOIN reachable USING (hash)
)"""


class Values:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_chain: tuple[list[Any], list[ValueRow]] = ([], [])  # the next turn's chain begins with this one
        self._recent: dict[str, Any] = {}
        self._rows: dict[str, ValueRow] = {}  # read ahead, by hash
        self._chains: dict[str, list[Any]] = {}  # the items of those read last, by the hash of their last row
        self.unsaved: dict[str, tuple[list[ValueRow], Any]] = {}  # by reference, its rows and the value

    def put(self, value: dict[str, Any]) -> str:
        """A reference to the value, whose secrets must be hidden already. It is stored with the next span."""
        listed = _name_of_long_list(value)
        chain = self._chain([value.get("tools"), *value[listed]]) if listed else []  # tools repeat on every turn too
        rest = value | dict.fromkeys({listed, "tools"} & value.keys()) if listed else value
        reference = _extend(chain, [listed, rest])
        with self._database.lock:
            self.unsaved[reference] = chain, value
            self._remember(reference, value)
        return reference

    def _chain(self, items: list[Any]) -> list[ValueRow]:
        last_items, last_chain = self._last_chain
        # Equality would take 1 for true, so it goes by identity. The list of tools is new in each request.
        same = sum(itertools.takewhile(bool, map(operator.is_, items[1:], last_items[1:]))) + 1
        chain = last_chain[: same if last_items and _are_the_same(items[0], last_items[0]) else 0]
        for item in items[len(chain) :]:
            _extend(chain, item)
        self._last_chain = items, chain
        return list(chain)

    def write_unsaved(self) -> None:
        """Call inside the transaction that stores the references, so that pruning can't come between."""
        chains = [chain for chain, _ in self.unsaved.values()]
        if alone := [chain[0] for chain in chains if len(chain) == 1]:
            self.add(alone)
        for chain in (chain for chain in chains if len(chain) > 1):
            for row in reversed(chain):
                if not self._database.change(_ADD_ROW, row):
                    break  # it was stored already, and so was every row before it

    def get(self, reference: str) -> Any:
        if (value := self._recent.get(reference)) is None:
            with self._database.lock:
                value = self.unsaved[reference][1] if reference in self.unsaved else self._assemble(reference)
                self._remember(reference, value)
        return value

    def of_run(self, run_id: int) -> list[ValueRow]:
        """In the order in which they were stored. It goes back a step at a time, which beats a recursive query."""
        found: dict[str, tuple[int, ValueRow]] = {}
        with self._database.reading("SELECT request, outcome, original FROM spans WHERE run = ?", [run_id]) as spans:
            wanted = set(itertools.chain.from_iterable(spans))
        while wanted := {name for name in wanted if name and name not in found}:
            rows = self._database.rows(_ROWS_NAMED, [compact(sorted(wanted))])
            found |= {row[1]: (row[0], row[1:]) for row in rows}
            wanted = {row[2] for row in rows}
        return [row for _, row in sorted(found.values())]

    def add(self, rows: Iterable[ValueRow]) -> None:
        self._database.change_each(_ADD_ROW, rows)

    def holds(self, text: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM pieces WHERE instr(body, ?) LIMIT 1", [text]))

    def unreferenced(self) -> list[str]:
        """The hashes of the rows that no span needs, with each row ahead of those before it in its chain."""
        unreachable = "hash NOT IN (SELECT hash FROM reachable WHERE hash NOT NULL)"
        rows = self._database.rows(f"{_REACHABLE} SELECT hash, previous, '' FROM pieces WHERE {unreachable}")
        return [row[0] for row in reversed(in_chain_order(rows))]

    def rows_back(self, last: str, known: Container[str | None]) -> list[ValueRow]:
        """From a stored row back to the start of its chain, or to just after a known row. Call it with the lock."""
        rows: dict[str, ValueRow] = {}
        name: str | None = last
        while name and name not in known:
            if name in rows:
                raise self._damaged()
            rows[name] = row = self._row(name)
            name = row[1]
        return list(rows.values())

    def _row(self, name: str) -> ValueRow:
        if name in self._rows:
            return self._rows[name]
        rows = {row[0]: row for row in self._database.rows(_ROWS_NEAR, [name])}
        if name not in rows:
            raise self._damaged()
        if len(self._rows) > _CACHED_ROWS:
            self._rows.clear()
        self._rows |= rows
        return rows[name] if len(rows[name][2]) < _SMALL_ROW else self._rows.pop(name)

    def _assemble(self, reference: str) -> Any:
        try:
            _, previous, body = self._row(reference)
            listed, value = json.loads(body)
            if listed:
                items = self._items_up_to(previous or "")
                value |= {listed: items[1:]} | ({"tools": items[0]} if "tools" in value else {})
        except (ValueError, TypeError, LookupError):
            raise self._damaged() from None
        return value

    def _damaged(self) -> JournalError:
        return JournalError(f"{self._database.name} is damaged: a stored value can't be read.")

    def _items_up_to(self, last: str) -> list[Any]:
        """Those that an earlier turn has already read are shared with it."""
        rows = self.rows_back(last, self._chains)
        earlier = [] if (known := rows[-1][1] if rows else last) is None else self._chains.pop(known)
        items: list[Any] = earlier + json.loads(f"[{','.join([row[2] for row in reversed(rows)])}]")
        self._chains[last] = items
        if len(self._chains) > _CACHED_CHAINS:
            del self._chains[next(iter(self._chains))]
        return items

    def _remember(self, reference: str, value: Any) -> None:
        self._recent[reference] = value
        if len(self._recent) > _CACHED_VALUES:
            del self._recent[next(iter(self._recent))]


def _name_of_long_list(value: object) -> str | None:
    if isinstance(value, dict):
        for name in ("messages", "context"):
            if isinstance(value.get(name), list):
                return name
    return None


def _are_the_same(one: Any, other: Any) -> bool:
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(operator.is_, one, other))
    return one is other


def _extend(chain: list[ValueRow], item: Any) -> str:
    previous, body = chain[-1][0] if chain else None, compact(item)
    chain.append((row_hash(previous, body), previous, body))
    return chain[-1][0]


def row_hash(previous: str | None, body: str) -> str:
    return hashed(f"{previous or ''}{body}")


def rewritten(rows: list[ValueRow], change: Callable[[str], str]) -> tuple[Renamed, list[ValueRow]]:
    """The rows with their bodies changed. A row's hash covers those before it, so their followers are renamed too."""
    renamed: Renamed = {None: None}
    new_rows = []
    for old_hash, previous, old_body in in_chain_order(rows):
        body = change(old_body)
        is_same = body == old_body and renamed[previous] == previous
        renamed[old_hash] = new_hash = old_hash if is_same else row_hash(renamed[previous], body)
        new_rows.append((new_hash, renamed[previous], body))
    return renamed, new_rows


def in_chain_order(rows: list[ValueRow]) -> list[ValueRow]:
    """Each row after the one that it follows."""
    followers = _followers(rows)
    ordered = followers.pop(None, [])
    for row in ordered:
        ordered += followers.get(row[0], [])
    return ordered


def chain_by_chain(rows: list[ValueRow]) -> Iterator[ValueRow]:
    """The order to store them in, since a row is read with those around it."""
    followers = _followers(rows)
    pending = followers.pop(None, [])[::-1]
    while pending:
        yield (row := pending.pop())
        pending += followers.pop(row[0], [])[::-1]


def _followers(rows: list[ValueRow]) -> dict[str | None, list[ValueRow]]:
    """By the hash of the row that they follow, or None if that isn't among these."""
    hashes = {row[0] for row in rows}
    followers: dict[str | None, list[ValueRow]] = {}
    for row in rows:
        followers.setdefault(row[1] if row[1] in hashes else None, []).append(row)
    return followers
