"""A grid of cells to draw on, in which lines that meet join up."""

from __future__ import annotations

from itertools import groupby, pairwise
from operator import itemgetter

from rich.cells import cell_len

from ...analysis.words import inert
from ..paint import Piece, shortened

Cell = tuple[int, int]

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_JOINTS = " │││─╯╮┤─╰╭├─┴┬┼"
_TOWARDS = {(0, -1): _UP, (0, 1): _DOWN, (-1, 0): _LEFT, (1, 0): _RIGHT}


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = width, height
        self._cells: dict[Cell, Piece] = {}
        self._joints: dict[Cell, int] = {}

    def write(self, x: int, y: int, text: str, look: str, width: int, centred: bool = False) -> None:
        text = shortened(inert(text), width)
        x += (width - cell_len(text)) // 2 if centred else 0
        if text.isascii() and text.isprintable():
            self._cells.update({(at, y): (character, look) for at, character in enumerate(text, x)})
            return
        # A wide character leaves its second cell empty. Marks and joiners would be measured apart, so they go.
        for character in text:
            for offset in range(size := cell_len(character)):
                self._cells[x + offset, y] = ("" if offset else character, look)
            x += size

    def line(self, path: list[Cell], look: str) -> None:
        for (x1, y1), (x2, y2) in pairwise(path):
            for cell, towards in (((x1, y1), (x2 - x1, y2 - y1)), ((x2, y2), (x1 - x2, y1 - y2))):
                self._joints[cell] = self._joints.get(cell, 0) | _TOWARDS[towards]
                self._cells[cell] = _JOINTS[self._joints[cell]], look

    def box(self, x: int, y: int, width: int, height: int, look: str) -> None:
        right, bottom = x + width - 1, y + height - 1
        self.line(route((x, y), (right, y), (right, bottom), (x, bottom), (x, y)), look)

    def stress(self, path: list[Cell], look: str, glyphs: str) -> None:
        """Redraw part of a line, with `glyphs` for its level and upright stretches."""
        for cell in path:
            drawn = _JOINTS[self._joints.get(cell, 0)]
            self._cells[cell] = {"─": glyphs[0], "│": glyphs[1]}.get(drawn, drawn), look

    def row(self, y: int) -> list[Piece]:
        cells = [self._cells.get((x, y), (" ", "")) for x in range(self.width)]
        return [("".join(map(itemgetter(0), run)), look) for look, run in groupby(cells, key=itemgetter(1))]


def route(*corners: Cell) -> list[Cell]:
    """Every cell on the way from corner to corner."""
    path = [corners[0]]
    for x, y in corners[1:]:
        while path[-1] != (x, y):
            at_x, at_y = path[-1]
            path.append((at_x + (x > at_x) - (x < at_x), at_y + (y > at_y) - (y < at_y)))
    return path
