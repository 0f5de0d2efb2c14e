"""Where each panel goes, for a terminal of any size. The lists are on the left, and what is being read on the right."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from textual.geometry import Region

_BORDER = 2
_SHORT = 30  # rows; with fewer, the graph and the findings make way for the inspector
_SMALLEST_GRAPH = 7 + _BORDER


@dataclass(frozen=True)
class Graph:
    """The panel above the inspector. In a short terminal it is one row high, unless it is in use or has the focus."""

    name: str
    rows_wanted: Callable[[int], int]  # for a width
    in_use: bool
    has_focus: bool


@dataclass(frozen=True)
class RowCounts:
    """The rows that each list has to show. Findings is left out when it has none."""

    tasks: int
    agents: int
    findings: int
    requests: int = 0  # under `crewtui watch`


def arrange(area: Region, contents: RowCounts, graph: Graph | None) -> dict[str, Region]:
    x, y, width, height = area
    is_short = height < _SHORT
    left = min(max(width * 36 // 100, 30), 80)
    findings = [("findings", min(contents.findings, 1 if is_short else 3) + _BORDER)] if contents.findings else []
    left_findings, right_findings = (findings, []) if is_short else ([], findings)
    requests = [("requests", min(max(contents.requests, 2), height // 5) + _BORDER)] if contents.requests else []
    room = (height - sum(rows for _, rows in left_findings + requests)) * 3 // 5
    tasks, agents = _shared(room, max(contents.tasks, 1) + _BORDER, max(contents.agents, 1) + _BORDER)
    above = [(graph.name, _graph_height(graph, width - left, height))] if graph else []
    columns = [
        (left, [*requests, ("tasks", tasks), ("agents", agents), ("timeline", 0), *left_findings]),
        (width - left, [*above, ("inspector", 0), *right_findings]),
    ]
    regions = {}
    for column_width, panels in columns:
        top, rest = y, height - sum(rows for _, rows in panels)
        for name, rows in panels:  # the one that asks for no rows gets the rest
            regions[name] = Region(x, top, max(column_width, 0), max(rows or rest, 0))
            top += rows or rest
        x += column_width
    return regions


def _shared(room: int, first: int, second: int) -> tuple[int, int]:
    """Each gets what it wants. If that is too much, each gets half, and what the other leaves."""
    first = min(first, max(room - second, room - room // 2))
    return max(first, 1), max(min(second, room - first), 1)


def _graph_height(graph: Graph, width: int, height: int) -> int:
    if graph.has_focus:
        limit = height * 2 // 3
    elif graph.in_use or height >= _SHORT:
        limit = min(max(height * 2 // 5, _SMALLEST_GRAPH), height // 2)
    else:
        limit = 1 + _BORDER
    return max(min(graph.rows_wanted(width - _BORDER) + _BORDER, limit), 1)
