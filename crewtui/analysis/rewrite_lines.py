"""Rewritten prose, as the lines that `diff` prints."""

from __future__ import annotations

import shutil
from collections.abc import Iterator

from .diff import CHANGE_STYLES, bracketed
from .rewrites import MOST_CLAIMS_SHOWN, Rewrite, Side, same_lines, side_by_side
from .styled import Line

_WIDEST = 160  # columns


def rewrite_lines(found: Rewrite) -> Iterator[Line]:
    width = min(shutil.get_terminal_size((120, 0)).columns, _WIDEST)
    yield [found.summary]
    for claim in found.claims[:MOST_CLAIMS_SHOWN]:
        sides: Side = [("removed", claim.old), ("added", claim.new)]
        yield ["  ", *_styled([side for side in sides if side[1]]), (f"  {claim.context}", "dim")]
    yield from map(list, side_by_side([("before", "dim")], [("after", "dim")], width, "dim"))
    for row in found.rows:
        if isinstance(row, int):
            yield [(same_lines(row), "dim")]
        else:
            yield from map(list, side_by_side(_styled(row.old), _styled(row.new), width, "dim"))
            yield from (
                map(list, side_by_side([], [], width, "dim")) if row.is_long and row is not found.rows[-1] else ()
            )


def _styled(side: Side) -> list[tuple[str, str]]:
    return [(bracketed(mark, text), CHANGE_STYLES[mark]) for mark, text in side]
