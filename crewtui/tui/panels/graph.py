"""One frame of the delegation graph."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field
from typing import Literal

from rich.cells import cell_len

from ..paint import Piece, shortened
from .canvas import Canvas, Cell, route

_NARROWEST_BOX, _WIDEST_BOX, _NARROWEST_COLUMN = 12, 24, 8


@dataclass(frozen=True)
class Trip:
    """A brief on its way out, or an answer on its way back."""

    coworker: str
    progress: float  # 0 at the hub, 1 at the coworker
    kind: Literal["brief", "question", "answer", "failure"]


@dataclass(frozen=True)
class Node:
    name: str
    status: Piece = ("", "")
    count: int = 0
    lit: bool = False
    offered: bool = True


@dataclass
class Frame:
    hub: Node
    coworkers: list[Node]
    trips: list[Trip] = field(default_factory=list)
    captions: list[Piece] = field(default_factory=list)  # the first matters most


# A trip's token, its look, and the line that it leaves. The shapes tell them apart without colour.
_TRIPS = {
    "brief": ("●", "edit", "━┃"),
    "question": ("?", "accent", "╍╏"),
    "answer": ("◆", "good", "━┃"),
    "failure": ("✗", "bad", "╍╏"),
}


def height_wanted(coworkers: int, width: int) -> int:
    if coworkers * _NARROWEST_BOX <= width:
        return 11
    return 5 + -(-coworkers // max(width // 20, 1))


def draw(frame: Frame, width: int, height: int) -> Canvas:
    canvas = Canvas(width, height)
    if width < _NARROWEST_BOX or not height or not frame.coworkers:
        return canvas
    if height < 4:
        _one_row(canvas, frame)
        return canvas
    in_boxes = len(frame.coworkers) * _NARROWEST_BOX <= width and height >= 7
    paths, used = _boxes(canvas, frame) if in_boxes else _columns(canvas, frame)
    trips = [(trip, paths[trip.coworker]) for trip in frame.trips if trip.coworker in paths]
    reached = [round(trip.progress * (len(path) - 1)) for trip, path in trips]
    for (trip, path), at in zip(trips, reached, strict=True):
        _, look, glyphs = _TRIPS[trip.kind]
        canvas.stress(path[: at + 1] if trip.kind in ("brief", "question") else path[at:], look, glyphs)
    for (trip, path), at in zip(trips, reached, strict=True):
        token, look, _ = _TRIPS[trip.kind]
        canvas.write(*path[at], token, f"{look} bold", 1)
    _caption(canvas, frame.captions, used)
    return canvas


def _one_row(canvas: Canvas, frame: Frame) -> None:
    """While the room is needed for reading: the hub, then those at work, then those most often chosen."""
    pieces = [(_abbreviated(frame.hub.name, 12), "bold"), (" → ", "faint")]
    nodes = sorted(frame.coworkers, key=lambda node: (not node.lit, -node.count))
    for node in nodes:
        name = _abbreviated(node.name, max((canvas.width - 16) // len(nodes) - 3, _NARROWEST_COLUMN))
        pieces += [(name, _name_look(node)), (f" ×{node.count}  " if node.count else "  ", "muted")]
    x = 1
    for text, look in pieces:
        canvas.write(x, 0, text, look, max(canvas.width - x, 0))
        x += cell_len(text)


def _boxes(canvas: Canvas, frame: Frame) -> tuple[dict[str, list[Cell]], int]:
    """The hub above a row of boxes. Returns the way to each coworker, and the rows used."""
    slot = min(canvas.width // len(frame.coworkers), _WIDEST_BOX)
    left = (canvas.width - slot * len(frame.coworkers)) // 2
    box_width = slot - (slot > _NARROWEST_BOX + 3)
    centres = [left + slot * index + box_width // 2 for index in range(len(frame.coworkers))]
    middle = (centres[0] + centres[-1]) // 2
    start = _hub(canvas, frame.hub, middle, boxed=canvas.height >= 11)
    bus = start[1] + (start[1] > 1)
    top = bus + 1 + (canvas.height >= 13 or 9 <= canvas.height < 11)
    paths = {}
    for node, centre in zip(frame.coworkers, centres, strict=True):
        paths[node.name] = route(start, (middle, bus), (centre, bus), (centre, top))
        canvas.line([(middle, start[1] - 1), *paths[node.name]] if bus == start[1] else paths[node.name], "faint")
    if bus == start[1]:
        _hub(canvas, frame.hub, middle, boxed=False)
    for node, centre in zip(frame.coworkers, centres, strict=True):
        x = centre - box_width // 2
        canvas.box(x, top, box_width, 4, "primary" if node.lit else "faint")
        canvas.write(
            x + 1, top + 1, _abbreviated(node.name, box_width - 2), _name_look(node), box_width - 2, centred=True
        )
        canvas.write(x + 1, top + 2, *node.status, box_width - 2, centred=True)
        if node.count:
            canvas.write(centre + 2, top, f"×{node.count}", "muted", box_width // 2 - 2)
    return paths, top + 4


def _columns(canvas: Canvas, frame: Frame) -> tuple[dict[str, list[Cell]], int]:
    """For too many coworkers to draw as boxes: a line each, in columns. If need be, idle ones are left out."""
    rows = max(canvas.height - 2 - min(3, max(canvas.height - 8, 1)), 1)
    room = rows * (canvas.width // _NARROWEST_COLUMN)
    nodes, hidden = frame.coworkers, 0
    if len(nodes) > room:
        kept = sorted(nodes, key=lambda node: (not node.lit, not node.count))[: room - 1]
        nodes, hidden = [node for node in nodes if node in kept], len(nodes) - len(kept)
    columns = max(-(-(len(nodes) + bool(hidden)) // rows), min(canvas.width // 20, len(nodes)), 1)
    rows, slot = -(-(len(nodes) + bool(hidden)) // columns), canvas.width // columns
    middle, paths = canvas.width // 2, {}
    spots = [(slot * (index // rows), 2 + index % rows) for index in range(len(nodes) + 1)]
    for node, (x, y) in zip(nodes, spots, strict=False):
        paths[node.name] = route((middle, 1), (x, 1), (x, y), (x + 1, y))
        canvas.line([(middle, 0), *paths[node.name]], "faint")
        mark = node.status[0][:1] if node.lit else f"×{node.count}" if node.count else ""
        gap = slot > _NARROWEST_BOX
        name = _abbreviated(node.name, slot - 2 - gap - (len(mark) + gap if mark else 0))
        canvas.write(x + 2 + gap, y, name, _name_look(node), slot)
        canvas.write(x + 2 + 2 * gap + cell_len(name), y, mark, node.status[1] if node.lit else "muted", len(mark))
    if hidden:
        canvas.write(spots[-1][0] + 1, spots[-1][1], f"+{hidden} more", "faint", slot)
    _hub(canvas, frame.hub, middle, boxed=False)
    return paths, 2 + rows


def _hub(canvas: Canvas, hub: Node, middle: int, boxed: bool) -> Cell:
    """Returns the cell from which its lines start."""
    label = f"{hub.status[0]} {hub.name}".strip()
    width = min(cell_len(hub.name) + 6, canvas.width) | 1
    x = max(middle - width // 2, 0)
    if boxed:
        canvas.box(x, 0, width, 3, "primary" if hub.lit else "muted")
    canvas.write(x + 1, int(boxed), label, "bold primary" if hub.lit else "bold", width - 2, centred=True)
    return middle, 1 + boxed


def _abbreviated(name: str, width: int) -> str:
    """Roles tend to differ in their last word, so the others are cut first: Senior Data Analyst, S.D.Analyst."""
    words = name.split()
    forms = ("".join(f"{word[0]}." for word in words[:cut]) + " ".join(words[cut:]) for cut in range(len(words)))
    return shortened(min(forms, key=lambda form: (max(cell_len(form), width), -len(form)), default=""), width)


def _name_look(node: Node) -> str:
    return "bold" if node.lit else "" if node.offered else "faint"


def _caption(canvas: Canvas, captions: list[Piece], y: int) -> None:
    for index, (text, look) in enumerate(captions):
        room = canvas.height - y
        if room <= 0:
            return
        lines = max(room - (len(captions) - index - 1), 1)
        for line in textwrap.wrap(text, canvas.width - 2, max_lines=lines, placeholder="…", subsequent_indent="  "):
            canvas.write(1, y, line, look, canvas.width - 2)
            y += 1
