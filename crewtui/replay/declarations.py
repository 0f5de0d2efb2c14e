"""What the user has said in the project's crewtui.toml: what tools and requests do, and standing answers."""

from __future__ import annotations

from fnmatch import fnmatchcase
from pathlib import Path
from typing import get_args

from ..definition.pasted_text import keyword
from ..runs.errors import DebuggerError
from ..runs.run import Span
from ..runs.toml_file import read_toml, toml_text
from ..wire.protocol import ToolEffect
from ..wire.system import relative_path
from .questions import WRITE_CHOICES

_TABLES = {"tools": get_args(ToolEffect), "requests": ("reads", "writes"), "answers": WRITE_CHOICES}


class Declarations:
    def __init__(self, folder: str) -> None:
        self._path = Path(folder, "crewtui.toml")
        self._tables: dict[str, dict[str, str]] = {name: {} for name in _TABLES}
        for name, table in read_toml(self._path).items():
            if name.lower() not in _TABLES or not isinstance(table, dict):
                raise self._mistake(name, 'it holds the tables [tools], [requests] and [answers], of NAME = "VALUE".')
            for subject, value in _flattened(table).items():
                *others, last = allowed = _TABLES[name.lower()]
                if keyword(value) not in allowed:
                    raise self._mistake(subject, f"{subject} must be {', '.join(others)} or {last}, not {value!r}.")
                self._tables[name.lower()][subject] = keyword(value)

    def effect_of(self, span: Span) -> str | None:
        """What a tool or a request is declared to do, here or where the tool is defined."""
        if span.kind == "tool":
            return self._tables["tools"].get(span.name) or span.info.get("effect")
        return self.effect_of_target(subject_of(span))

    def effect_of_target(self, target: str) -> str | None:
        return self._closest("requests", target)

    def answer_for(self, subject: str) -> str | None:
        return self._closest("answers", subject)

    def declare(self, table: str, subject: str, value: str) -> None:
        import tomlkit

        try:
            document = tomlkit.parse(toml_text(self._path))
            written = next((name for name in document if name.lower() == table), table)
            document.setdefault(written, tomlkit.table())[subject] = value
            self._path.write_bytes(tomlkit.dumps(document).encode())
        except (OSError, ValueError) as error:
            raise DebuggerError(f"{self._path.name} can't be updated: {error}") from None
        self._tables[table][subject] = value

    def _closest(self, table: str, subject: str) -> str | None:
        """The value of the longest entry that matches.

        An entry may hold a `*`, and also matches paths and commands that begin with it.
        """
        entries = self._tables[table]
        for entry in sorted(entries, key=len, reverse=True):
            pattern = entry.rpartition("://")[2].rstrip("/").replace("[", "[[]")
            if any(fnmatchcase(subject, pattern + rest) for rest in ("", "/*", " *")):
                return entries[entry]
        return None

    def _mistake(self, key: str, message: str) -> DebuggerError:
        lines = enumerate(self._path.read_text("utf-8-sig").splitlines(), 1)
        line = next((number for number, text in lines if key in text.partition("#")[0]), 1)
        return DebuggerError(f"{relative_path(self._path)}:{line}: {message}")


def subject_of(span: Span) -> str:
    """The name under which a call is declared or answered: a tool's own, or a request's address or command."""
    return str(span.info.get("target") or span.name)


def _flattened(table: dict[str, object]) -> dict[str, object]:
    """TOML reads an unquoted api.example.com as nested tables."""
    flat: dict[str, object] = {}
    for key, value in table.items():
        inner = _flattened(value) if isinstance(value, dict) else None
        flat |= {key: value} if inner is None else {f"{key}.{name}": each for name, each in inner.items()}
    return flat
