"""An append is left out if the file still holds its bytes where an earlier run put them.

The two runs need not write the same batches. One that finds a CSV file already there leaves out the header, and one
that gets further than a failed run has more rows to write when it closes the file. Ids that a library generated,
such as a task's, differ in each run, so they are masked on both sides.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ..runs.run import Span
from ..wire.stamps import appended_text

_MOST_LINES_TRIED = 200  # for an append whose bytes we know only with their secrets hidden, or by their stamp
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", ".log")


class Stretch(NamedTuple):
    """A range of bytes in a file that an earlier run wrote."""

    offset: int
    size: int
    record: Span


class EarlierAppends:
    """The appends of earlier runs that one file still holds. Each byte can match only one append of this run."""

    def __init__(self, path: Path, stretches: Iterable[Stretch], scrub: Callable[[str], str]) -> None:
        self._path, self._scrub = path, scrub
        self._stretches = {each.offset: each for each in sorted(stretches, key=lambda each: each[:2])}
        self._ends = {each.offset + each.size for each in self._stretches.values()}
        self._base = min(self._stretches, default=0)
        self._held = bytearray(read_at(path, self._base, max(self._ends, default=0) - self._base))
        self._free = bytearray(len(self._held))
        for each in self._stretches.values():
            self._mark(each.offset, each.size, 1)
            place = slice(start := each.offset - self._base, start + each.size)
            self._held[place] = _masked(bytes(self._held[place]), each.record)

    def find(self, span: Span) -> Stretch | None:
        """Where the file already holds this append. Failing that, a whole earlier append that this one begins with."""
        size, text = size_of(span), _masked(span.request["content"].encode(errors="replace"), span)
        is_literal = len(text) == size and b"[redacted" not in text
        starts = self._occurrences(text) if is_literal else itertools.islice(self._free_lines(), _MOST_LINES_TRIED)
        for offset in starts:
            if self._is_free_lines(offset, size) and _is_same(text, self._at(offset, size), self._scrub):
                return Stretch(offset, size, self._around(offset).record)
        for offset in itertools.islice(self._free_lines(), 2):  # the first line may be a header
            earlier = self._around(offset)
            rest = self._at(offset, length := earlier.offset + earlier.size - offset)
            begins_alike = text.startswith(self._scrub(rest.decode(errors="replace")).encode(errors="replace"))
            if length < size and rest.endswith(b"\n") and begins_alike and self._is_free_lines(offset, length):
                return Stretch(offset, length, earlier.record)
        return None

    def where_to_split(self, span: Span) -> int:
        """If the file holds only some of a batch's rows, the number of lines after which to halve the batch.

        Otherwise 0.
        """
        text = _masked(span.request["content"].encode(errors="replace"), span)
        lines = [line + b"\n" for line in text.split(b"\n")[:-1]]
        if self._free.find(1) < 0 or not _are_rows(lines, self._path.suffix):
            return 0
        held = self._hidden_lines if b"[redacted" in text else self._lines
        quotes = itertools.accumulate(line.count(b'"') * (self._path.suffix == ".csv") for line in lines)
        # A quoted field of a CSV file may go on over several lines.
        ends = [number for number, count in enumerate(quotes, 1) if count % 2 == 0]
        if len(ends) < 2 or not any(held.issuperset(lines[start:end]) for start, end in itertools.pairwise([0, *ends])):
            return 0
        return ends[len(ends) // 2 - 1]

    def use(self, offset: int, size: int) -> None:
        self._mark(offset, size, 0)

    @functools.cached_property
    def _lines(self) -> set[bytes]:
        return {line + b"\n" for line in bytes(self._held).split(b"\n")}

    @functools.cached_property
    def _hidden_lines(self) -> set[bytes]:
        return {self._scrub(line.decode(errors="replace")).encode() for line in self._lines}

    def _at(self, offset: int, size: int) -> bytes:
        return bytes(self._held[offset - self._base : offset - self._base + max(size, 0)])

    def _mark(self, offset: int, size: int, is_free: int) -> None:
        place = slice(max(offset - self._base, 0), max(offset + size - self._base, 0))
        self._free[place] = bytes([is_free]) * len(self._free[place])

    def _occurrences(self, text: bytes) -> Iterator[int]:
        at = self._free.find(1)
        while at >= 0 and (at := self._held.find(text, at)) >= 0:
            yield self._base + at
            at = self._free.find(1, at + 1)

    def _free_lines(self) -> Iterator[int]:
        at = self._free.find(1)
        while at >= 0:
            yield self._base + at
            at = self._free.find(1, self._held.find(b"\n", at) + 1 or len(self._held))

    def _is_free_lines(self, offset: int, size: int) -> bool:
        start, end = offset - self._base, offset + size - self._base
        return (
            self._free.count(1, start, end) == size
            and (offset in self._stretches or self._held.endswith(b"\n", 0, start))
            and (offset + size in self._ends or self._held.endswith(b"\n", 0, end))
        )

    def _around(self, offset: int) -> Stretch:
        inside = (each for each in self._stretches.values() if 0 <= offset - each.offset < each.size)
        return self._stretches.get(offset) or next(inside)


def size_of(append: Span) -> int:
    return int(append.info.get("facts", {}).get("bytes") or len(append.request["content"].encode(errors="replace")))


def is_appended_at(path: Path, offset: int, append: Span, scrub: Callable[[str], str]) -> bool:
    return _is_same(append.request["content"].encode(errors="replace"), read_at(path, offset, size_of(append)), scrub)


def _is_same(text: bytes, held: bytes, scrub: Callable[[str], str]) -> bool:
    """Whether the file's bytes match an append's text.

    That text has its secrets hidden, so the bytes are also compared with theirs hidden.
    """
    shown = appended_text(held)
    return text == shown.encode() or text == scrub(shown).encode()


def _masked(text: bytes, append: Span) -> bytes:
    for generated in append.info.get("facts", {}).get("ids", ()):
        text = text.replace(generated.encode(), b"#" * len(generated.encode()))
    return text


def _are_rows(lines: list[bytes], suffix: str) -> bool:
    """Whether the lines look like a table's rows. Prose must not be split, since dropping lines would garble it."""
    commas, words = {line.count(b",") for line in lines}, {len(line.split()) for line in lines}
    return suffix in _TABLES or (suffix != ".md" and (len(words) == 1 or (len(commas) == 1 and commas != {0})))


def read_at(path: Path, offset: int, size: int) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(max(0, min(size, path.stat().st_size)))
    except (OSError, ValueError, OverflowError):
        return b""
