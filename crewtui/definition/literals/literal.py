"""A text as it is written in a file, and what the three formats share in rewriting one."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Protocol

_MOST_WORDS_PATCHED = 3_000  # difflib is quadratic
_NARROWEST, _WIDEST, _OVERHANG = 80, 120, 20  # columns
_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)


class LiteralError(Exception):
    """Why a file can't be read, or a text in it can't be changed. It reads on from the file's name."""


@dataclass(frozen=True)
class Literal:
    key: str
    value: str | None  # None if the program works it out
    start: int  # this and the next are offsets in the file's text
    end: int
    entry: Hashable  # the same for all the keys of one mapping or call
    entry_start: int
    entry_name: str = ""
    obstacle: str = ""  # why it can't be changed
    is_anchored: bool = False  # a YAML alias may repeat it
    refers_to: str = ""  # the constant that a Python argument names
    is_template: bool = False  # an f-string. Its value has {expressions}, and doubled braces


class Format(Protocol):
    """Each of the three modules is one."""

    def literals(self, text: str) -> list[Literal]: ...

    def spellings(self, text: str, literal: Literal, value: str, newline: str) -> Iterator[str]:
        """What might be written in the literal's place, closest to its own style first. The caller checks each."""

    def changes_more(self, before: str, after: str) -> str:
        """Why a spelling won't do although it reads back, if it won't."""


def line_around(text: str, offset: int) -> tuple[str, str]:
    """The parts of its line before and after an offset."""
    start = max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1
    return text[start:offset], re.compile(r"[^\r\n]*").match(text, offset)[0]  # type: ignore[index]


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def widest_line(text: str, literal: Literal, written: str | None = None) -> int:
    written = text[literal.start : literal.end] if written is None else written
    return max(map(len, re.split(r"[\r\n]", line_around(text, literal.start)[0] + written)))


def wrapping_width(text: str, literal: Literal) -> int:
    return min(max(widest_line(text, literal), _NARROWEST), _WIDEST)


def patched_first(text: str, literal: Literal, patched: str | None, afresh: Iterator[str]) -> Iterator[str]:
    """A patch keeps the author's own line breaks, so it comes first unless it makes a line much too long."""
    limit = max(widest_line(text, literal), _NARROWEST) + _OVERHANG
    if patched is not None and widest_line(text, literal, patched) <= limit:
        yield patched
    yield from afresh
    yield from [] if patched is None else [patched]


def with_words_changed(written: str, body: str, old: str, new: str, escape: Callable[[str], str]) -> str | None:
    """`written` spells `old`. Change only the words that differ in `new`.

    `body` is `written` with NULs in place of quotes, comments and all else that spells no text.
    """
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    if max(len(before), len(after)) > _MOST_WORDS_PATCHED:
        return None
    places, position = list[tuple[int, int] | None](), 0
    for token in before:
        at = -1 if token.isspace() else body.find(token, position)
        at = body.find(spelt := escape(token), position) if at < 0 and not token.isspace() else at
        places.append((at, position := at + len(token if body.startswith(token, at) else spelt)) if at >= 0 else None)
    pieces, position = [], 0
    for tag, start, end, new_start, new_end in SequenceMatcher(str.isspace, before, after, False).get_opcodes():
        if tag == "equal":
            continue
        own = places[start:end]
        above = places[start - 1] if start else None
        below = places[end] if end < len(places) else None
        left = own[0][0] if own and own[0] else above[1] if above else below[0] if below and not own else None
        right = left if not own else own[-1][1] if own[-1] else below[0] if below else None
        if left is None or right is None or left < position:
            return None
        pieces += [written[position:left], escape("".join(after[new_start:new_end]))]
        position = right
    return "".join([*pieces, written[position:]])


def wrapped(line: str, width: int) -> list[str]:
    """Break at single spaces only, which are left out. Joined by spaces, the parts are the line exactly."""
    first, *rest = re.split(r"(?<=\S) (?=\S)", line)
    lines = [first]
    for word in rest:
        if len(lines[-1]) + 1 + len(word) > width:
            lines.append(word)
        else:
            lines[-1] += f" {word}"
    return lines
