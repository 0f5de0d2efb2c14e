"""Values stored once, by content.

A request's long list (a model's messages, a task's context) is a chain in which each row names the one before it.
Each turn of an agent loop then adds only its new messages, however long the conversation is.
"""

from __future__ import annotations

import itertools
import json
import operator
from collections.abc import Callable, Iterable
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
_ROW = "SELECT previous, body FROM pieces WHERE hash = ?"
# From a row back to the start of its chain, or to one of the rows that the second parameter lists.
_ROWS_BACK = """WITH RECURSIVE back(previous, body) AS (
    SELECT ?1, NULL UNION ALL
    SELECT pieces.previous, pieces.body FROM back JOIN pieces ON hash = back.previous WHERE NOT instr(?2, hash)
) SELECT previous, body FROM back"""
_REACHABLE = """WITH RECURSIVE reachable(hash) AS (
    SELECT request FROM spans WHERE {0} UNION SELECT outcome FROM spans WHERE {0} UNION
    SELECT original FROM spans WHERE {0} UNION SELECT previous FROM pieces JOIN reachable USING (hash)
)"""


class Values:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_chain: tuple[list[Any], list[ValueRow]] = ([], [])  # the next turn's chain begins with this one
        self._recent: dict[str, Any] = {}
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
        query = f"{_REACHABLE.format('run = :run')} SELECT hash, previous, body FROM pieces JOIN reachable USING (hash)"
        return self._database.rows(f"{query} ORDER BY pieces.rowid", {"run": run_id})

    def add(self, rows: Iterable[ValueRow]) -> None:
        self._database.change_each(_ADD_ROW, rows)

    def holds(self, text: str) -> bool:
        return bool(self._database.rows("SELECT 1 FROM pieces WHERE instr(body, ?) LIMIT 1", [text]))

    def unreferenced(self) -> list[str]:
        """The hashes of the rows that no span needs, with each row ahead of those before it in its chain."""
        unreachable = "hash NOT IN (SELECT hash FROM reachable WHERE hash NOT NULL)"
        rows = self._database.rows(
            f"{_REACHABLE.format('1')} SELECT hash, previous, '' FROM pieces WHERE {unreachable}"
        )
        return [row[0] for row in reversed(in_chain_order(rows))]

    def _assemble(self, reference: str) -> Any:
        try:
            [(previous, body)] = self._database.rows(_ROW, [reference])
            listed, value = json.loads(body)
            if listed:
                items = self._items_up_to(previous)
                value |= {listed: items[1:]} | ({"tools": items[0]} if "tools" in value else {})
        except (ValueError, TypeError, LookupError):
            raise JournalError(f"{self._database.name} is damaged: a stored value can't be read.") from None
        return value

    def _items_up_to(self, last: str) -> list[Any]:
        """Those that an earlier turn has already read are shared with it."""
        rows = self._database.rows(_ROWS_BACK, [last, " ".join(self._chains)])
        earlier = self._chains.pop(known) if (known := rows[-1][0]) else []
        items: list[Any] = earlier + json.loads(f"[{','.join([body for _, body in rows[:0:-1]])}]")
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
    hashes = {row[0] for row in rows}
    followers: dict[str | None, list[ValueRow]] = {}
    for row in rows:
        followers.setdefault(row[1] if row[1] in hashes else None, []).append(row)
    ordered = list(followers.get(None, []))
    for row in ordered:
        ordered += followers.get(row[0], [])
    return ordered
