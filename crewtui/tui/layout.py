"""Where each panel goes, for a terminal of any size."""

from __future__ import annotations

from dataclasses import dataclass

from textual.geometry import Region

from .panels.graph import height_wanted

_BORDER = 2


@dataclass(frozen=True)
class RowCounts:
    """The rows that each panel has to show. Delegation and Findings are left out when they have none."""

    tasks: int
    agents: int
    coworkers: int
    findings: int


def arrange(area: Region, contents: RowCounts) -> dict[str, Region]:
    x, y, width, height = area
    tasks, agents = max(contents.tasks, 3) + _BORDER, max(contents.agents, 2) + _BORDER
    findings = [("findings", min(contents.findings, 2 if height < 30 else 5) + _BORDER)] if contents.findings else []
    if width >= 150 or (width >= 110 and contents.coworkers):
        left = min(max(width // 4 - 2, 26), 40)
        middle = min((width - left) * 51 // 100, 100)
        graph = min(height_wanted(contents.coworkers, middle - _BORDER) + _BORDER, height * 2 // 3)
        columns = [
            (left, [("tasks", 0), ("agents", min(max(agents, height // 3), height // 2))]),
            (middle, [*([("delegation", graph)] if contents.coworkers else []), ("timeline", 0)]),
            (width - left - middle, [("inspector", 0), *findings]),
        ]
    else:
        left = min(max(width * 2 // 5, 30), 52) if not contents.coworkers or width >= 90 else 31
        graph = min(height_wanted(contents.coworkers, width - left - _BORDER) + _BORDER, height // 2)
        lists = [("tasks", min(tasks, height * 2 // 5)), ("agents", min(agents, height * 3 // 10)), ("timeline", 0)]
        columns = [
            (left, lists),
            (width - left, [*([("delegation", graph)] if contents.coworkers else []), ("inspector", 0), *findings]),
        ]
    regions = {}
    for column_width, panels in columns:
        top, rest = y, height - sum(rows for _, rows in panels)
        for name, rows in panels:  # the one that asks for no rows gets the rest
            regions[name] = Region(x, top, max(column_width, 0), max(rows or rest, 0))
            top += rows or rest
        x += column_width
    return regions
