"""A Flow as boxes, from left to right, for when there is room for all of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise, permutations

from rich.cells import cell_len

from ...analysis.flow_graph import Edge
from .canvas import route
from .flow_layout import Layout, Place, Shape

_NARROWEST = 7  # a box's border has a mark and the name of a gate in it
_LONGEST_LABEL = 16
_MOST_TRACKS = 5
_MOST_SLACK = 4


@dataclass(eq=False)
class _Stop:
    """A method in its column, or a line that only passes through on its way to that method."""

    name: str
    lines: tuple[str, ...] = ()  # none for a line
    labels: list[Edge] = field(default_factory=list)  # the routes that lead to it, written above it
    before: list[_Stop] = field(default_factory=list)
    y: int = 0  # the row in which lines reach it

    @property
    def box_width(self) -> int:
        return max(_NARROWEST, *(cell_len(line) + 2 for line in self.lines)) if self.lines else 0

    @property
    def width(self) -> int:
        return max([self.box_width, *(min(cell_len(edge.trigger), _LONGEST_LABEL) for edge in self.labels)])

    @property
    def bottom(self) -> int:
        return self.y + len(self.lines)


def in_boxes(shape: Shape, width: int, height: int) -> Layout | None:
    """The longest names are broken in two, one by one, until it fits."""
    if (max(shape.depth.values()) + 1) * (_NARROWEST + 2) > width + 2 or len(shape.names) * 3 > height * width // 9:
        return None
    lines: dict[str, tuple[str, ...]] = {name: (name,) for name in shape.names}
    longest_first = sorted((name for name in shape.names if "_" in name.strip("_")), key=len)
    while (layout := _laid_out(shape, lines, width)) and layout.width > width and longest_first:
        name = longest_first.pop()
        lines[name] = _in_two(name)
    return layout if layout and layout.width <= width and layout.height <= height else None


def _in_two(name: str) -> tuple[str, ...]:
    cut = min((at + 1 for at, letter in enumerate(name) if letter == "_"), key=lambda at: max(at, len(name) - at))
    return name[:cut], name[cut:]


def _laid_out(shape: Shape, lines: dict[str, tuple[str, ...]], room: int) -> Layout | None:
    columns, chains = _columns(shape, lines)
    _stack(shape, columns)
    tracks = [_tracks(left, right) for left, right in pairwise(columns)]
    if None in tracks:
        return None
    widths = [max(stop.width for stop in column) for column in columns]
    gaps = [max(len(set(each.values())), 1) + 1 for each in tracks if each is not None]
    slack = min(max(room - sum(widths) - sum(gaps), 0) // max(len(gaps), 1), _MOST_SLACK)
    layout, lefts = Layout(), [0]
    for width, gap in zip(widths, gaps, strict=False):
        lefts.append(lefts[-1] + width + gap + slack)
    layout.width = lefts[-1] + widths[-1]
    for x, column in zip(lefts, columns, strict=True):
        for stop in (stop for stop in column if stop.lines):
            layout.places[stop.name] = Place(x, stop.y - 1, stop.box_width, stop.lines)
            layout.labels |= {edge: (x, stop.y - 1 - len(stop.labels) + row) for row, edge in enumerate(stop.labels)}
    for edge, chain in chains.items():
        first = shape.depth[edge.source]
        corners = [(lefts[first] + chain[0].box_width - 1, chain[0].y)]
        for index, (stop, following) in enumerate(pairwise(chain), first):
            x = lefts[index] + widths[index] + slack // 2 + (tracks[index] or {}).get(stop, 0)
            corners += [(x, stop.y), (x, following.y)]
        layout.paths[edge] = route(*corners, (lefts[shape.depth[edge.target]] - 1, chain[-1].y))
        layout.arrows[edge] = "▶"
    floors = [max(stop.bottom for stop in column) for column in columns]
    if not all(_loop(shape, edge, columns, floors, layout) for edge in _inner_first(shape)):
        return None
    layout.height = max(floors) + 1
    return layout


def _columns(shape: Shape, lines: dict[str, tuple[str, ...]]) -> tuple[list[list[_Stop]], dict[Edge, list[_Stop]]]:
    """Also the stops along each edge. Edges to one method share their way through the columns in between."""
    columns: list[list[_Stop]] = [[] for _ in range(max(shape.depth.values()) + 1)]
    stops = {(name, shape.depth[name]): _Stop(name, lines[name]) for name in shape.names}
    chains = {}
    for edge in shape.forward:
        first, last = shape.depth[edge.source], shape.depth[edge.target]
        through = [stops.setdefault((edge.target, at), _Stop(edge.target)) for at in range(first + 1, last + 1)]
        chains[edge] = chain = [stops[edge.source, first], *through]
        for earlier, later in pairwise(chain):
            later.before += [] if earlier in later.before else [earlier]
        if edge.is_route and all(edge.trigger != other.trigger for other in chain[-1].labels):
            chain[-1].labels.append(edge)
    for (_, at), stop in stops.items():
        columns[at].append(stop)
    return columns, chains


def _stack(shape: Shape, columns: list[list[_Stop]]) -> None:
    """Each stop is level with the highest one before it, if there is room. The longest way runs along the top."""
    looping = {edge.source for edge in shape.loops}
    top = 1 + any(stop.labels for column in columns for stop in column)
    for column in columns:
        wanted = {stop: min((earlier.y for earlier in stop.before), default=top) for stop in column}
        column.sort(
            key=lambda stop: (
                bool(stop.lines) and stop.name in looping,
                wanted[stop],
                not stop.lines,
                -shape.reach[stop.name],
            )
        )
        free = 0
        for stop in column:
            stop.y = max(wanted[stop], free + len(stop.labels) + bool(stop.lines))
            free = stop.bottom + 1


def _tracks(left: list[_Stop], right: list[_Stop]) -> dict[_Stop, int] | None:
    """Where each line turns in the gap between two columns. None if two lines would have to run along each other."""
    groups: dict[tuple[int, ...], list[_Stop]] = {}  # by the rows that they lead to
    for stop in left:
        if rows := tuple(later.y for later in right if stop in later.before):
            groups.setdefault(rows, []).append(stop)
    bent = [(ends, stops) for ends, stops in groups.items() if len({*ends, *(stop.y for stop in stops)}) > 1]
    if len(bent) > _MOST_TRACKS:
        return None

    def crossings(order: tuple[tuple[tuple[int, ...], list[_Stop]], ...]) -> int:
        total = 0
        for index, (ends, stops) in enumerate(order):
            rows = [*ends, *(stop.y for stop in stops)]
            for later_ends, later_stops in order[index + 1 :]:
                starts = [stop.y for stop in later_stops]
                later_rows = [*later_ends, *starts]
                total += 1000 * any(row in starts for row in ends)
                total += sum(min(rows) < row < max(rows) for row in starts)
                total += sum(min(later_rows) < row < max(later_rows) for row in ends if row not in later_ends)
        return total

    best = min(permutations(bent), key=crossings)
    return None if crossings(best) >= 1000 else {stop: at for at, (_, stops) in enumerate(best) for stop in stops}


def _inner_first(shape: Shape) -> list[Edge]:
    return sorted(shape.loops, key=lambda edge: shape.depth[edge.source] - shape.depth[edge.target])


def _loop(shape: Shape, edge: Edge, columns: list[list[_Stop]], floors: list[int], layout: Layout) -> bool:
    """Draw it underneath, from the bottom of one box to the bottom of the other. False if a box is in the way."""
    first, last = shape.depth[edge.target], shape.depth[edge.source]
    ends = ((edge.target, first), (edge.source, last))
    if any(next(stop for stop in reversed(columns[at]) if stop.lines).name != name for name, at in ends):
        return False
    source, target = layout.places[edge.source], layout.places[edge.target]
    y = max(*floors[first : last + 1], target.y + len(target.lines) + 2) + 1
    down, up = source.x + source.width - 2, target.x + 1 + (first != last)
    layout.paths[edge] = route(
        (down, source.y + len(source.lines) + 1), (down, y), (up, y), (up, target.y + len(target.lines) + 2)
    )
    layout.arrows[edge] = "▲"
    if edge.is_route:
        spare = down - up - 1 - cell_len(edge.trigger)
        y += spare < 2
        layout.labels[edge] = (up + 1 + spare // 2 if spare >= 2 else up, y)
    floors[first : last + 1] = [y] * (last + 1 - first)
    return True
