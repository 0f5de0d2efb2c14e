"""What the two layouts of a Flow share: the order of its methods, and the form of a finished layout."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...analysis.flow_graph import Edge
from .canvas import Cell


@dataclass(frozen=True)
class Place:
    """Where a method is drawn. In rows, it is the cell of its mark."""

    x: int
    y: int
    width: int = 1
    lines: tuple[str, ...] = ()  # its name, inside a box


@dataclass
class Layout:
    width: int = 0
    height: int = 0
    places: dict[str, Place] = field(default_factory=dict)
    paths: dict[Edge, list[Cell]] = field(default_factory=dict)
    arrows: dict[Edge, str] = field(default_factory=dict)  # drawn in the last cell of the path
    labels: dict[Edge, Cell] = field(default_factory=dict)  # where a route's name begins


class Shape:
    """The graph with its loops set apart, so that all other edges lead forward."""

    def __init__(self, names: list[str], starts: list[str], edges: list[Edge]) -> None:
        outgoing: dict[str, list[Edge]] = {name: [] for name in names}
        for edge in edges:
            outgoing[edge.source].append(edge)
        self.loops: list[Edge] = []
        finished: dict[str, None] = {}
        for root in [*starts, *names]:
            trail = {} if root in finished else {root: iter(outgoing[root])}
            while trail:
                name = next(reversed(trail))
                if (step := next(trail[name], None)) is None:
                    finished[name] = None
                    del trail[name]
                elif step.target in trail:
                    self.loops.append(step)
                elif step.target not in finished:
                    trail[step.target] = iter(outgoing[step.target])
        self.forward = [edge for edge in edges if edge not in self.loops]
        self.targets = {name: [*dict.fromkeys(e.target for e in self.forward if e.source == name)] for name in names}
        self.sources = {name: [*dict.fromkeys(e.source for e in self.forward if e.target == name)] for name in names}
        self.reach: dict[str, int] = {}  # the length of the longest way on from it
        for name in finished:
            self.reach[name] = max((self.reach[target] + 1 for target in self.targets[name]), default=0)
        self.depth: dict[str, int] = {}
        for name in reversed(finished):
            self.depth[name] = max((self.depth[source] + 1 for source in self.sources[name]), default=0)
        self.names = names
