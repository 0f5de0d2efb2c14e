"""A page as an outline: its headings can be jumped to, and what stands under them can be folded away."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from ..analysis import words
from .document import GAP, Block

_BAR_CELLS = 5


class Outline:
    """Sections go by their number, so that the reader's folds stay as a page grows."""

    def __init__(self) -> None:
        self.cursor: int | None = None
        self.count = 0
        self.all_folded: bool | None = None  # until it is set, each section is as its page suggests
        self._chosen: dict[int, bool] = {}
        self._folded: dict[int, bool] = {}
        self._numbers: list[int | None] = []  # for each block shown, the section that it heads

    def shown(self, blocks: Sequence[Block], highlight: re.Pattern[str] | None) -> list[Block]:
        sections = [block.section for block in blocks if block.section]
        self.count, self._folded, self._numbers = len(sections), {}, []
        found = _sections_with(blocks, highlight) if highlight else set()
        has_bars = self.all_folded or any(section.starts_folded for section in sections)
        largest = max((section.tokens for section in sections), default=0) if has_bars else 0
        shown: list[Block] = []
        number, hidden_below = -1, None
        for block in blocks:
            section = block.section
            number += section is not None
            if hidden_below is not None and (section is None or section.depth > hidden_below):
                continue
            if section:
                has_parts = number + 1 < len(sections) and sections[number + 1].depth > section.depth
                suggested = section.starts_folded if self.all_folded is None else self.all_folded and not has_parts
                self._folded[number] = self._chosen.get(number, suggested and number not in found)
                hidden_below = section.depth if self._folded[number] else None
                block = self._heading(block, number, _bar(section.tokens / largest) if largest else "")
            if not (block is GAP and self.all_folded):
                shown.append(block)
                self._numbers.append(number if section else None)
        return shown

    @property
    def in_sight(self) -> dict[int, int]:
        """For each section that isn't inside a folded one, which of the blocks shown is its heading."""
        return {number: index for index, number in enumerate(self._numbers) if number is not None}

    def fold(self, number: int, folded: bool | None) -> None:
        self.cursor, self._chosen[number] = number, not self._folded[number] if folded is None else folded

    def switch_all(self) -> None:
        """Open all if most are folded, or else fold all."""
        self.all_folded, self._chosen = 2 * sum(self._folded.values()) < len(self._folded), {}

    def _heading(self, block: Block, number: int, bar: str) -> Block:
        assert block.section
        folded, here = self._folded[number], number == self.cursor
        title = [
            (text, f"{look} reverse" if here and text and not at else look)
            for at, (text, look) in enumerate(block.pieces)
        ]
        preview = [(f"  {words.preview(block.section.opening)}", "muted")] if folded and block.section.opening else []
        right = f"{block.right:>9} {bar}" if bar else block.right
        return replace(block, pieces=[("▸ " if folded else "▾ ", "muted"), *title, *preview], right=right)


def _sections_with(blocks: Sequence[Block], highlight: re.Pattern[str]) -> set[int]:
    found, number = set(), -1
    for block in blocks:
        number += block.section is not None
        if any(highlight.search(text) for text, _ in block.pieces):
            found.add(number)
    return found


def _bar(share: float) -> str:
    full, half = divmod(round(share * _BAR_CELLS * 2), 2)
    return ("━" * full + "╸" * half).ljust(_BAR_CELLS)
