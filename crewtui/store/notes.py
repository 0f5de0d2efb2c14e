"""What a run records beside its spans, as lists of values under keys."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, Literal

from .database import Database

# kept: the clock, chance and ids that the program took.
# watch: by span name, what its calls read that only the child can stamp.
# file: by path, the stamp of each content that the run left there.
# sealed: encrypted secrets, for turning marks back. They are never exported.
Section = Literal["kept", "watch", "file", "sealed"]
Note = tuple[Section, str, Any]


class Notes:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.unsaved: list[tuple[int, list[Note]]] = []

    def add(self, run_id: int, notes: Iterable[Note]) -> None:
        """Queue notes. They are stored with the next span."""
        with self._database.lock:
            self.unsaved.append((run_id, list(notes)))

    def write_unsaved(self) -> None:
        for run_id, notes in self.unsaved:
            self.write(run_id, notes)

    def write(self, run_id: int, notes: Iterable[Note]) -> None:
        for section, key, value in notes:
            row = (run_id, section, json.dumps(key), json.dumps(value))  # a key may be a path that is not UTF-8
            self._database.change("INSERT INTO notes VALUES (?, ?, ?, ?)", row)

    def of_tree(self, root: int, section: Section) -> dict[int, dict[str, list[Any]]]:
        """One section of a tree's notes, by run and then by key."""
        query = """SELECT run, key, value FROM notes
            WHERE run IN (SELECT id FROM runs WHERE root = ?) AND section = ? ORDER BY rowid"""
        found: dict[int, dict[str, list[Any]]] = {}
        for run_id, key, value in self._database.rows(query, (root, section)):
            found.setdefault(run_id, {}).setdefault(json.loads(key), []).append(json.loads(value))
        return found

    def merged(self, root: int, section: Section) -> dict[str, list[Any]]:
        """The distinct values under each key, in any run of the tree."""
        found: dict[str, dict[Any, None]] = {}
        for notes in self.of_tree(root, section).values():
            for key, values in notes.items():
                found.setdefault(key, {}).update(dict.fromkeys(values))
        return {key: list(values) for key, values in found.items()}

    def any_run_wrote(self, stamp: str) -> bool:
        return bool(
            self._database.rows("SELECT 1 FROM notes WHERE section = 'file' AND value = ?", [json.dumps(stamp)])
        )
