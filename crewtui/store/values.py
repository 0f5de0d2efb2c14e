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

_CACHED_VALUES = 256
_CHAIN = """WITH RECURSIVE chain(previous, body, depth) AS (
    SELECT previous, body, 0 FROM pieces WHERE hash = ?
    UNION ALL SELECT pieces.previous, pieces.body, depth + 1 FROM pieces JOIN chain ON hash = chain.previous
) SELECT body FROM chain ORDER BY depth DESC"""
_REACHABLE = """WITH RECURSIVE reachable(hash) AS (
    SELECT request FROM spans WHERE {0} UNION SELECT outcome FROM spans WHERE {0} UNION
    SELECT original FROM spans WHERE {0} UNION SELECT previous FROM pieces JOIN reachable USING (hash)
)"""


class Values:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.scrub: Callable[[Any], Any] = lambda data: data  # hides the secrets in what no child has sent
        self._last_chain: tuple[list[Any], list[ValueRow]] = ([], [])  # the next turn's chain begins with this one
        self._recent: dict[str, Any] = {}
        self.unsaved: dict[str, tuple[list[ValueRow], Any]] = {}  # by reference, its rows and the value

    def put(self, value: dict[str, Any]) -> str:
        """A reference to the value, whose secrets must be hidden already. It is stored with the next span."""
        listed = next((key for key in ("messages", "context") if isinstance(value.get(key), list)), None)
        # Tool schemas repeat on every turn too, so they head the chain.
        items = [value.get("tools"), *value[listed]] if listed else []
        rest = {key: None if listed and key in (listed, "tools") else item for key, item in value.items()}
        last_items, last_chain = self._last_chain
        same = sum(1 for _ in itertools.takewhile(_is_same_item, zip(items, last_items, strict=False)))
        chain = last_chain[:same]
        for item in [*items[same:], [listed, rest]]:
            previous, body = chain[-1][0] if chain else None, compact(item)
            chain.append((row_hash(previous, body), previous, body))
        if listed:
            self._last_chain = items, chain
        with self._database.lock:
            self.unsaved[chain[-1][0]] = chain, value
            self._remember(chain[-1][0], value)
        return chain[-1][0]

    def write_unsaved(self) -> None:
        """Call inside the transaction that stores the references, so that pruning can't come between."""
        for chain, _ in self.unsaved.values():
            for row in reversed(chain):
                if not self._database.change("INSERT OR IGNORE INTO pieces VALUES (?, ?, ?)", row):
                    break  # it was stored already, and so was every row before it

    def get(self, reference: str) -> Any:
        with self._database.lock:
            if reference in self.unsaved:
                return self.unsaved[reference][1]
            value = self._recent[reference] if reference in self._recent else self._assemble(reference)
            self._remember(reference, value)
            return value

    def of_run(self, run_id: int) -> list[ValueRow]:
        query = f"{_REACHABLE.format('run = :run')} SELECT hash, previous, body FROM pieces JOIN reachable USING (hash)"
        return self._database.rows(f"{query} ORDER BY pieces.rowid", {"run": run_id})

    def add(self, rows: Iterable[ValueRow]) -> None:
        for row in rows:
            self._database.change("INSERT OR IGNORE INTO pieces VALUES (?, ?, ?)", row)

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
            bodies = ",".join(body for (body,) in self._database.rows(_CHAIN, [reference]))
            *items, (listed, value) = json.loads(f"[{bodies}]")
            if listed:
                value |= {listed: items[1:]} | ({"tools": items[0]} if "tools" in value else {})
        except (ValueError, TypeError, IndexError):
            raise JournalError(f"{self._database.name} is damaged: a stored value can't be read.") from None
        return value

    def _remember(self, reference: str, value: Any) -> None:
        self._recent.pop(reference, None)
        self._recent[reference] = value
        if len(self._recent) > _CACHED_VALUES:
            del self._recent[next(iter(self._recent))]


def _is_same_item(pair: tuple[Any, Any]) -> bool:
    """Equality would take 1 for true, so it goes by identity. The list of tools is new in each request."""
    one, other = pair
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(operator.is_, one, other))
    return one is other


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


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
