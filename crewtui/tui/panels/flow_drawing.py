"""One frame of a Flow's graph, in either layout."""

from __future__ import annotations

from dataclasses import dataclass, field

from rich.cells import cell_len

from ...analysis.flow_graph import Edge, Prospect
from ..paint import Piece
from .canvas import Canvas, Cell
from .flow_layout import Layout, Place

_LONGEST_NAME = 26
# A line's look, and its level and upright strokes. The strokes tell them apart without colour.
_LINES = {
    "passed": ("faint", "┄┆"),
    "ahead": ("muted", "─│"),
    "taken": ("good", "─│"),
    "current": ("primary", "━┃"),
}
ROUTE_LOOKS: dict[Prospect, str] = {"passed": "faint", "ahead": "muted", "taken": "bold good"}


@dataclass(frozen=True)
class Method:
    mark: Piece
    look: str  # of its name
    border: str
    count: int = 0
    gate: str = ""  # and, or
    is_router: bool = False
    flags: tuple[Piece, ...] = ()  # a breakpoint, an edit, a finding
    detail: tuple[Piece, ...] = ()  # what it listens for and what it chose, where it has a row
    seconds: str = ""
    selected: bool = False

    @property
    def name_look(self) -> str:
        return f"{self.look.replace('faint', '')} cursor" if self.selected else self.look


@dataclass
class FlowFrame:
    methods: dict[str, Method]
    prospects: dict[Edge, Prospect]
    current: dict[Edge, float] = field(default_factory=dict)  # how far the signal has come, from 0 to 1


def draw_flow(frame: FlowFrame, layout: Layout, width: int) -> Canvas:
    canvas = Canvas(width, layout.height)
    boxes = {name: place for name, place in layout.places.items() if place.lines}
    for name, place in boxes.items():
        canvas.box(place.x, place.y, place.width, len(place.lines) + 2, frame.methods[name].border)
    _lines(canvas, frame, layout, skip=int(bool(boxes)))
    for edge, (x, y) in layout.labels.items():
        room = max((place.x for place in boxes.values() if place.x <= x), default=0)
        limit = min((place.x for place in boxes.values() if place.x > room), default=width + 2) - x - 2
        look = "bold primary" if frame.current.get(edge) == 1 else ROUTE_LOOKS[frame.prospects[edge]]
        canvas.write(x, y, edge.trigger, look, cell_len(edge.trigger) if layout.arrows[edge] == "▲" else limit)
    names = min(max(cell_len(name) + _extras(method) for name, method in frame.methods.items()), _LONGEST_NAME)
    for name, place in layout.places.items():
        if place.lines:
            _box(canvas, frame.methods[name], place)
        else:
            _row(canvas, name, frame.methods[name], place, layout.width + 1, names)
    for edge, share in frame.current.items():
        if 0 < share < 1:
            path = layout.paths[edge]
            canvas.write(*path[round(share * (len(path) - 1))], "●", "bold primary", 1)
    return canvas


def _lines(canvas: Canvas, frame: FlowFrame, layout: Layout, skip: int) -> None:
    """`skip` is 1 where a path begins in a box's border, which keeps its own look."""
    strokes: list[tuple[str, Edge, list[Cell]]] = []
    for edge, path in layout.paths.items():
        canvas.line(path, frame.methods[edge.source].border)
        share = frame.current.get(edge)
        strokes.append((frame.prospects[edge] if share is None else "ahead", edge, path))
        if share:
            strokes.append(("current", edge, path[: round(share * (len(path) - 1)) + 1]))
    strokes.sort(key=lambda stroke: list(_LINES).index(stroke[0]))
    for state, _, path in strokes:
        canvas.stress(path[skip:], *_LINES[state])
    level = {cell for path in layout.paths.values() for cell in _straight(path, 1)}
    turns = {cell for path in layout.paths.values() for cell in {*path} - {*_straight(path, 0), *_straight(path, 1)}}
    for state, edge, path in strokes:
        look, glyphs = _LINES[state]
        for cell in (level - turns).intersection(_straight(path, 0)):  # lines that only cross don't join
            canvas.write(*cell, glyphs[1], look, 1)
        if edge in layout.arrows and path[-1] == layout.paths[edge][-1]:
            canvas.write(*path[-1], layout.arrows[edge], look, 1)


def _straight(path: list[Cell], fixed_axis: int) -> list[Cell]:
    triples = zip(path, path[1:], path[2:], strict=False)
    return [cell for before, cell, after in triples if before[fixed_axis] == after[fixed_axis]]


def _box(canvas: Canvas, method: Method, place: Place) -> None:
    x, y, inner = place.x + 1, place.y, place.width - 2
    look = method.name_look
    for row, line in enumerate(place.lines, 1):
        canvas.write(x, y + row, " " * inner, look, inner)
        canvas.write(x, y + row, line, look, inner, centred=len(place.lines) == 1)
    canvas.write(x, y, *method.mark, 1)
    canvas.write(x + inner - len(method.gate), y, method.gate, "faint" if method.look == "faint" else "accent", 3)
    if method.is_router:
        canvas.write(x + inner, y + 1, "◆", "faint" if method.look == "faint" else "accent", 1)
    count: list[Piece] = [(f"×{method.count}", "muted")] if method.count > 1 else []
    # The corners of the bottom border are left to loops.
    write_pieces(canvas, x + (inner > 5), y + len(place.lines) + 1, [*count, *method.flags], x + inner)


def _extras(method: Method) -> int:
    return 2 * method.is_router + (len(str(method.count)) + 2) * (method.count > 1) + 2 * len(method.flags)


def _row(canvas: Canvas, name: str, method: Method, place: Place, x: int, names: int) -> None:
    canvas.write(place.x, place.y, *method.mark, 1)
    pieces = [(name, method.name_look)]
    pieces += [(" ◆", "faint" if method.look == "faint" else "accent")] if method.is_router else []
    pieces += [(f" ×{method.count}", "muted")] if method.count > 1 else []
    pieces += [(f" {text}", look) for text, look in method.flags]
    end = write_pieces(canvas, x, place.y, pieces, canvas.width)
    end = write_pieces(canvas, max(end, x + names) + 2, place.y, method.detail, canvas.width)
    if (start := canvas.width - len(method.seconds)) > max(end, 56):
        canvas.write(start, place.y, method.seconds, "muted", len(method.seconds))


def write_pieces(canvas: Canvas, x: int, y: int, pieces: tuple[Piece, ...] | list[Piece], limit: int) -> int:
    """Returns where they end."""
    for text, look in pieces:
        canvas.write(x, y, text, look, max(limit - x, 0))
        x += cell_len(text)
    return x
