"""Reading a recorder's file. It may come from anywhere, so all of it is checked, and none of it is run."""

from __future__ import annotations

import functools
import itertools
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import IO, Annotated, Any, TypedDict, cast

import msgspec

from ..runs.errors import DebuggerError
from ..runs.validation import check
from ..wire.conversations import Lengthener
from ..wire.protocol import Enter, Exit, FromChild, Json, Keep, Text
from ..wire.run_files import FORMAT, LARGEST_FILE, End, Head, Source

MOST_LINES = 500_000
MOST_EXPANDED = 2 * 1024**3  # bytes of model requests, with the messages that they share written out
DAMAGE = (ValueError, TypeError, KeyError, IndexError, OverflowError, RecursionError, AttributeError)

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=2**33)]
_MESSAGES = {"enter": Enter, "exit": Exit, "keep": Keep, "note": Text, "end": End}
_DEEPEST = 100
_TAIL_BYTES = 16 * 1024


class _Bounds(TypedDict, total=False):
    created: _Seconds
    at: _Seconds
    trace_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{32}\Z")] | None
    cost: Annotated[float, msgspec.Meta(ge=0, le=1e9)] | None


class RecorderFile:
    """Errors in `DAMAGE` that are raised while it is being read can be explained by `damage`."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self._file = path, file
        self._line = self._length = 0
        if (size := os.fstat(file.fileno()).st_size) > LARGEST_FILE:
            raise DebuggerError(f"{_shown(path)} is past the limit of {LARGEST_FILE >> 20} MB for a recorded run.")
        self.size = size
        self.head = self._read_head()

    def last_end(self) -> End | None:
        """How the run ended, from the file's last line alone."""
        length = _TAIL_BYTES
        while True:
            self._file.seek(start := max(self.size - length, 0))
            _, found, line = self._file.read(self.size - start).rstrip().rpartition(b"\n")
            if found or not start:
                break
            length *= 8
        try:
            end: End | None = _checked(json.loads(line), End) if line.startswith(b'{"type":"end"') else None
        except DAMAGE:  # reading the whole file will say where
            return None
        return end

    def source(self) -> Source:
        source: Source = _checked(self._next() or {"argv": [], "entry": None}, Source)
        if entry := source["entry"]:
            _check_inside(entry["file"], *entry.get("app", [])[:1])
        return source

    def records(self) -> Iterator[Json]:
        """Those after `source`, with each model's request whole again."""
        lengthener, sizes, expanded = Lengthener(), dict[int | None, int](), 0
        while (record := self._next()) is not None:
            if record.get("type") not in _MESSAGES:
                raise ValueError("this is no message of a run")
            _checked(record, _MESSAGES[record["type"]])
            if record["type"] == "enter" and record["kind"] == "model":
                sizes[record["parent"]] = self._length + (sizes[record["parent"]] if record.get("continues") else 0)
                if (expanded := expanded + sizes[record["parent"]]) > MOST_EXPANDED:
                    raise ValueError(f"its conversations are past the limit of {MOST_EXPANDED >> 30} GB")
            lengthener.lengthen(cast(FromChild, record))
            yield record

    def damage(self, error: Exception) -> str:
        reason = f"not JSON ({error.msg})" if isinstance(error, json.JSONDecodeError) else str(error)
        if not isinstance(error, ValueError):
            reason = "a message doesn't fit with the others"
        return f"{_shown(self._path)}:{self._line}: damaged: {reason[:200]}."

    def _read_head(self) -> Head:
        try:
            head = self._next()
        except DAMAGE:
            head = None
        if not (head and type(head.get("crewlog")) is int):
            raise DebuggerError(f"{_shown(self._path)} is not a recorded run, or has lost its first line.")
        if head["crewlog"] > FORMAT:
            raise DebuggerError(f"{_shown(self._path)} has format {head['crewlog']}. Upgrade crewtui to open it.")
        try:
            _checked(head, Head)
            _check_inside(
                head["within"], head["path"].replace(":", "/") if head["kind"] == "function" else head["path"]
            )
        except DAMAGE as error:
            raise DebuggerError(self.damage(error)) from None
        return head  # type: ignore[return-value]

    def _next(self) -> Json | None:
        """A last line that a kill or a full disk has cut short counts as none."""
        for line in self._file:
            self._line, self._length = self._line + 1, len(line)
            if self._line > MOST_LINES:
                raise ValueError(f"it is past the limit of {MOST_LINES:,} lines")
            if line.isspace():
                continue
            if len(line) > _DEEPEST and line.count(b"[") + line.count(b"{") > _DEEPEST:
                _check_depth(line)
            try:
                record = json.loads(line.decode("utf-8-sig"))
            except ValueError:
                if line.endswith(b"\n"):
                    raise
                break
            if not isinstance(record, dict):
                raise ValueError("a line must be an object")
            return record
        return None


@contextmanager
def opened(path: Path) -> Iterator[RecorderFile]:
    try:
        with path.open("rb") as file:
            yield RecorderFile(path, file)
    except OSError as error:
        raise DebuggerError(f"{_shown(path)} can't be read: {error.strerror}.") from None


def _check_depth(line: bytes) -> None:
    """What the parser just manages would be too deep for whatever shows or stores it."""
    brackets = re.sub(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[^][{}"]+', b"", line)
    if max(itertools.accumulate(1 if each in b"[{" else -1 for each in brackets), default=0) > _DEEPEST:
        raise ValueError(f"its data is nested past the limit of {_DEEPEST}")


def _checked(record: Json, shape: Any) -> Any:
    check(record, shape, "the line")
    check(record, _Bounds, "the line")
    return record


@functools.lru_cache(64)  # the runs of a service all name the same code
def _check_inside(*paths: str) -> None:
    for path in paths:
        parts = PureWindowsPath(path)  # which knows both kinds of slash
        if parts.anchor or "\0" in path or not {"..", "site-packages"}.isdisjoint(parts.parts):
            raise ValueError("it names code outside the project")


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
