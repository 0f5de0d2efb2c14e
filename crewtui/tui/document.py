"""Text of any length, wrapped only where it is being read."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Literal

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from ..analysis import words
from ..analysis.words import inert
from ..runs.span_text import as_text
from .paint import Palette, Piece

CHUNK = 3_000  # characters that are wrapped at a time
MAX_MARKDOWN = 200_000

_LOOKS_LIKE_MARKDOWN = re.compile(r"^(#{1,6} |```|\|.*\|$|[-*] )|\*\*\S.*\*\*", re.MULTILINE)
_MAX_PRETTY_JSON = 100_000
_JSON_LOOKS = {r'"(?:[^"\\\n]|\\.)*"(?=:)': "primary", r"(?m)(?<= )(?:-?\d[\d.e+-]*|true|false|null)(?=,?$)": "accent"}


EDITED: Piece = ("  ✎ edited", "edit")


@dataclass(frozen=True)
class Section:
    """What makes a heading part of the page's outline. It holds all up to the next one that is no deeper."""

    tokens: int
    depth: int
    opening: str  # shown beside it while it is folded
    starts_folded: bool


@dataclass(frozen=True)
class Block:
    pieces: Sequence[Piece]
    form: Literal["text", "heading", "markdown", "json", "columns"] = "text"
    right: str = ""  # of a heading
    indent: int = 0
    beside: Sequence[Piece] = ()  # the second of two columns
    section: Section | None = None

    @cached_property
    def chunks(self) -> list[Block]:
        """It is cut once, however often a fold or a resize lays the page out again."""
        return list(_chunks(self))

    @cached_property
    def extent(self) -> tuple[int, int]:
        """Its line ends and its characters."""
        return sum(text.count("\n") for text, _ in self.pieces), sum(len(text) for text, _ in self.pieces)


def heading(title: str, right: str = "", look: str = "bold primary", mark: Piece = ("", "")) -> Block:
    return Block([(title, look), mark], "heading", right)


def section(
    title: str,
    tokens: int,
    opening: str = "",
    look: str = "bold primary",
    mark: Piece = ("", ""),
    depth: int = 0,
    folded: bool = False,
) -> Block:
    size = f"~{words.tokens(tokens)}" if tokens else ""
    return Block([(title, look), mark], "heading", size, 2 * depth, section=Section(tokens, depth, opening, folded))


def paragraph(text: str, look: str = "", indent: int = 0) -> Block:
    return Block([(text, look)], indent=indent)


GAP = paragraph("")


def rendered(text: str, raw: bool) -> Block:
    if not raw and text.lstrip()[:1] in ("{", "[") and len(text) <= _MAX_PRETTY_JSON:
        try:
            return Block([(as_text(json.loads(text)), "")], "json")
        except (ValueError, RecursionError):
            pass
    return Block([(text, "")], "markdown" if not raw and _LOOKS_LIKE_MARKDOWN.search(text[:5000]) else "text")


class Document:
    """A chunk's height is a guess until it has been shown, so `height` settles as the reader scrolls."""

    def __init__(
        self, blocks: Sequence[Block], width: int, palette: Palette, base: Style, highlight: re.Pattern[str] | None
    ) -> None:
        self.width = width = max(width, 8)
        self._palette, self._base, self._highlight = palette, base, highlight
        self._setting = width, palette, base, highlight
        self._console = Console(width=width, color_system="truecolor", force_terminal=True)
        cut = [block.chunks for block in blocks]
        self._chunks = [chunk for chunks in cut for chunk in chunks]
        self._first_chunks = [0, *accumulate(map(len, cut))]  # of each block
        self._heights = [_guess_height(chunk, width) for chunk in self._chunks]
        self._tops = [0, *accumulate(self._heights)]
        self._wrapped: dict[int, list[Strip]] = {}

    def take_over(self, earlier: Document) -> None:
        """Keep what an earlier layout of the page has wrapped, since a fold or a jump changes little of it."""
        if earlier._setting == self._setting:
            known = {id(earlier._chunks[index]): strips for index, strips in earlier._wrapped.items()}
            self._wrapped = {index: known[id(chunk)] for index, chunk in enumerate(self._chunks) if id(chunk) in known}
            for index, strips in self._wrapped.items():
                self._heights[index] = len(strips)
            self._tops = [0, *accumulate(self._heights)]

    @property
    def height(self) -> int:
        return self._tops[-1]

    def line(self, y: int) -> Strip | None:
        while 0 <= y < self.height:
            index = bisect_right(self._tops, y) - 1
            if index in self._wrapped:
                return self._wrapped[index][y - self._tops[index]]
            self._wrap(index)
        return None

    def row_of(self, block: int) -> int:
        return self._tops[self._first_chunks[block]]

    def row_like(self, other: Document, y: int) -> int:
        """The row with the text that the same page has at `y` in another width."""
        index = min(bisect_right(other._tops, y), len(self._chunks)) - 1
        if index < 0 or not y:
            return 0
        share = (y - other._tops[index]) / other._heights[index]
        return int(len(self._wrap(index)) * share) + self._tops[index]

    def settle_end(self, rows: int) -> None:
        """Make the last rows exact, so that they can be scrolled to."""
        for index in reversed(range(len(self._chunks))):
            if (rows := rows - len(self._wrap(index))) <= 0:
                return

    def first_match(self) -> int:
        """The row of the first highlighted text, or else 0."""
        for index, chunk in enumerate(self._chunks if self._highlight else []):
            assert self._highlight
            if any(self._highlight.search(text) for text, _ in chunk.pieces):
                rows = (row for row, strip in enumerate(self._wrap(index)) if self._highlight.search(strip.text))
                return next(rows, 0) + self._tops[index]
        return 0

    def _wrap(self, index: int) -> list[Strip]:
        if index not in self._wrapped:
            self._wrapped[index] = strips = self._strips(self._chunks[index])
            if len(strips) != self._heights[index]:
                self._heights[index] = len(strips)
                self._tops = [0, *accumulate(self._heights)]
        return self._wrapped[index]

    def _strips(self, chunk: Block) -> list[Strip]:
        palette, width = self._palette, max(self.width - chunk.indent, 2)
        if chunk.form == "heading":
            left, right = [(" " * chunk.indent, ""), *chunk.pieces], [(chunk.right, "muted")] if chunk.right else []
            return [palette.line(left, right, self.width, self._base)]
        if chunk.form == "columns":
            from ..analysis.rewrites import side_by_side

            rows = side_by_side(chunk.pieces, chunk.beside, width, "faint")
            lines = [Text.assemble(*((text, palette(look)) for text, look in row)) for row in rows]
        elif chunk.form == "markdown":
            from .markdown import markdown_lines

            lines = markdown_lines(chunk.pieces[0][0], width, palette)
            for line in lines:
                self._mark(line)
        else:
            text = Text.assemble(*((inert(text), palette(look)) for text, look in chunk.pieces))
            for pattern, look in _JSON_LOOKS.items() if chunk.form == "json" else ():
                text.highlight_regex(pattern, palette(look))
            lines = list(self._mark(text).wrap(self._console, width, overflow="fold", tab_size=4))
        margin = Segment(" " * chunk.indent)
        strips = [Strip([margin, *line.render(self._console)]) for line in lines or [Text()]]
        return [strip.adjust_cell_length(self.width).apply_style(self._base) for strip in strips]

    def _mark(self, text: Text) -> Text:
        for found in self._highlight.finditer(text.plain) if self._highlight else ():
            text.stylize(self._palette("match bold underline"), *found.span())
        return text


def _chunks(block: Block) -> Iterator[Block]:
    size = sum(len(text) for text, _ in block.pieces)
    if size <= CHUNK or block.form in ("heading", "columns"):
        yield block
    elif block.form == "markdown" and size <= MAX_MARKDOWN:
        for section in _sections(block.pieces[0][0]):
            part = replace(block, pieces=[(section, "")], form="markdown" if len(section) <= 2 * CHUNK else "text")
            yield from [part, GAP] if part.form == "markdown" else [*_chunks(part), GAP]
    else:
        form: Literal["json", "text"] = "json" if block.form == "json" else "text"
        yield from (Block(pieces, form, "", block.indent) for pieces in _cut(block.pieces))


def _cut(pieces: Sequence[Piece]) -> Iterator[list[Piece]]:
    """Cut at the end of a line where there is one, else after a word, else anywhere."""
    held: list[Piece] = []
    room = CHUNK
    for text, look in pieces:
        start = 0
        while len(text) - start > room:
            end = next((at for gap in "\n " if (at := text.rfind(gap, start, start + room)) >= 0), start + room)
            yield [*held, (text[start:end], look)]
            held, room, start = [], CHUNK, end + (text[end] in "\n ")
        held.append((text[start:], look))
        room -= len(text) - start
    yield held


def _sections(markdown: str) -> Iterator[str]:
    """Split between paragraphs, never inside a fence or a list."""
    held, fences = "", 0
    for part in re.split(r"(?<=\n\n)(?=[^\s\d*+-])", markdown):
        if len(held) + len(part) > CHUNK // 2 and held and fences % 2 == 0:
            yield held.rstrip()
            held = ""
        held, fences = held + part, fences + part.count("```")
    yield held.rstrip()


def _guess_height(chunk: Block, width: int) -> int:
    if chunk.form == "heading":
        return 1
    line_ends, characters = chunk.extent
    return 1 + line_ends + characters // width
