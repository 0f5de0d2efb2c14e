"""The files that commands have probably read. What changes in them while the program runs is the run's own doing.

A later command, a database or git may change them, and none of those opens a file where we see it.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..store.writer import RunWriter
from ..wire.stamps import path_stamp
from .own_changes import change_note, version_of

_EDITED_BY_HAND = (".py", ".js", ".ts", ".sh", ".yaml", ".yml", ".toml")  # even while a run goes on


class CommandInputs:
    def __init__(self, writer: RunWriter) -> None:
        self._writer, self._folder = writer, Path(writer.run.plan.target.folder)
        self._last_seen: dict[str, tuple[tuple[int, int] | None, str | None]] = {}
        self.changed: dict[str, None] = {}  # by a command of this run

    def watch(self, stamp_names: Iterable[str]) -> None:
        for sort, _, name in (each.partition(":") for each in stamp_names):
            if sort == "maybe" and name not in self._last_seen and not name.endswith(_EDITED_BY_HAND):
                self._look_at(name)

    def note_changes(self, by_command: bool = False) -> None:
        changes = self.pass_over_changes()
        if changes:
            self._writer.note(("file", name, note) for name, note in changes.items())
        if by_command:
            self.changed.update(dict.fromkeys(changes))

    def pass_over_changes(self) -> dict[str, str]:
        """Returns a note of each change since the last look."""
        changes = {}
        for name, (version, before) in list(self._last_seen.items()):
            if version_of(self._folder / name) != version and (after := self._look_at(name)) != before:
                changes[name] = change_note(before, after)
        return changes

    def _look_at(self, name: str) -> str | None:
        self._last_seen[name] = version_of(self._folder / name), path_stamp("maybe", self._folder / name)
        return self._last_seen[name][1]
