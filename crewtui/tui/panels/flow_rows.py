"""A Flow with one row for each method, joined by lines as in a log of commits. It fits any size, by scrolling."""

from __future__ import annotations

from dataclasses import dataclass, field

from .canvas import Cell, route
from .flow_layout import Layout, Place, Shape

_LANE = 2  # cells


@dataclass
class _Lane:
    """A line on its way down."""

    targets: list[str]
    ways: dict[str, list[Cell]] = field(default_factory=dict)  # by source, the corners that lead into this lane
    gathers: bool = False  # several methods join it, on their way to one


def in_rows(shape: Shape) -> Layout:
    order = _ordered(shape)
    rows = {name: row for row, name in enumerate(order)}
    loop_lanes = _loop_lanes(shape, rows)
    left = max(loop_lanes.values(), default=-1) + 2 if loop_lanes else 0
    layout, lanes = Layout(height=len(order)), dict[int, _Lane]()
    for name, y in rows.items():
        arriving = {x: lane for x, lane in sorted(lanes.items()) if name in lane.targets}
        for at, lane in arriving.items():
            lane.targets.remove(name)
            if not lane.targets:
                del lanes[at]
        ending = [at for at, lane in arriving.items() if not lane.targets and not lane.gathers]
        branches = arriving and not any(lane.gathers for lane in arriving.values())
        x = ending[0] if ending else _free(lanes, min(arriving) if branches else left)
        layout.places[name] = Place(x, y)
        for edge in (edge for edge in shape.forward if edge.target == name):
            at, lane = next((at, lane) for at, lane in arriving.items() if edge.source in lane.ways)
            layout.paths[edge] = route(*lane.ways[edge.source], (at, y), (x, y))
        _leave(shape, name, (x, y), lanes, max(arriving, default=x))
        layout.width = max(layout.width, x + 1, *(at + 1 for at in lanes))
    for edge in shape.loops:
        source, target, x = layout.places[edge.source], layout.places[edge.target], left - 2 - loop_lanes[edge.target]
        layout.paths[edge] = route((source.x, source.y), (x, source.y), (x, target.y), (target.x - 1, target.y))
        layout.arrows[edge] = "▶" if edge.source != edge.target else "↻"
    return layout


def _leave(shape: Shape, name: str, cell: Cell, lanes: dict[int, _Lane], came_from: int) -> None:
    """Many methods that lead to one would each take a lane, so they share one on their right."""
    (x, y), targets = cell, shape.targets[name]
    if not targets:
        return
    fellows = [each for each in shape.sources[targets[0]] if shape.targets[each] == targets]
    shared = next((at for at, lane in lanes.items() if lane.gathers and lane.targets == targets), None)
    if len(targets) == 1 and len(fellows) > 2 and came_from <= x and (shared is None or shared > x):
        shared = _free(lanes, x + _LANE) if shared is None else shared
        lanes.setdefault(shared, _Lane(list(targets), gathers=True)).ways[name] = [cell, (shared, y)]
    else:
        lanes[x] = _Lane(list(targets), {name: [cell]})


def _free(lanes: dict[int, _Lane], x: int) -> int:
    while x in lanes:
        x += _LANE
    return x


def _ordered(shape: Shape) -> list[str]:
    """Each branch is followed as far as it goes, the short ones first, so that few lines are open at a time."""
    order: dict[str, None] = {}
    waiting = [name for name in reversed(shape.names) if not shape.sources[name]]
    waiting.sort(key=lambda name: bool(shape.targets[name]))  # a method that nothing leads to or from comes last
    while waiting:
        order[name := waiting.pop()] = None
        ready = [target for target in shape.targets[name] if all(each in order for each in shape.sources[target])]
        waiting += sorted(ready, key=shape.reach.__getitem__)[::-1]
    return list(order)


def _loop_lanes(shape: Shape, rows: dict[str, int]) -> dict[str, int]:
    """By the method that they return to, counting leftwards. Inner loops come first."""
    ends = {edge.target: 0 for edge in shape.loops}
    for edge in shape.loops:
        ends[edge.target] = max(ends[edge.target], rows[edge.source])
    lanes: dict[str, int] = {}
    for name in sorted(ends, key=lambda name: ends[name] - rows[name]):
        crossed = [lane for other, lane in lanes.items() if rows[other] <= ends[name] and rows[name] <= ends[other]]
        lanes[name] = max(crossed, default=-1) + 1
    return lanes
