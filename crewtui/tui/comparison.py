"""Two versions of a text: the words that changed, or both side by side where it was rewritten."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..analysis.claims import ChangedClaim
from ..analysis.diff import CONTEXT, changes
from ..analysis.rewrites import MOST_CLAIMS_SHOWN, Rewrite, rewrite, same_lines
from ..runs.text_changes import Mark
from .document import GAP, Block, paragraph
from .paint import Piece

_LOOKS = {"same": "", "removed": "removed strike", "added": "added bold underline"}


def comparison(old: str, new: str, context: int = CONTEXT) -> list[Block]:
    found = rewrite(old, new)
    return list(_rewritten(found)) if found else [Block(_pieces(changes(old, new, context)), indent=2)]


def _rewritten(found: Rewrite) -> Iterator[Block]:
    claims = found.claims[:MOST_CLAIMS_SHOWN]
    changed = [_claim(claim) for claim in claims]
    widths = [sum(len(text) for text, _ in pieces) for pieces in changed]
    yield paragraph(found.summary, "bold", 2)
    for claim, pieces, width in zip(claims, changed, widths, strict=True):
        gap = " " * (min(max(widths), 28) - width)
        yield Block([*pieces, (f"{gap}  {claim.context}", "muted")], "heading", indent=4)
    yield from [GAP, Block([("before", "bold muted")], "columns", indent=2, beside=[("after", "bold muted")])]
    for row in found.rows:
        if isinstance(row, int):
            yield paragraph(same_lines(row), "faint", 2)
            continue
        yield Block(_pieces(row.old), "columns", indent=2, beside=_pieces(row.new))
        if row.is_long:
            yield Block([], "columns", indent=2)


def _claim(claim: ChangedClaim) -> list[Piece]:
    old, new = (claim.old, _LOOKS["removed"]), (claim.new, _LOOKS["added"])
    if claim.old and claim.new:
        return [old, (" → ", "muted"), new]
    return [("new ", "muted"), new] if claim.new else [("gone ", "muted"), old]


def _pieces(marked: Iterable[tuple[Mark, str]]) -> list[Piece]:
    """An arrow parts a text from the one that took its place, or two figures would read as one."""
    pieces: list[Piece] = []
    for mark, text in marked:
        follows = mark == "added" and pieces and pieces[-1][1] == _LOOKS["removed"] and not pieces[-1][0][-1:].isspace()
        pieces += [("→", "muted"), (text, _LOOKS[mark])] if follows else [(text, _LOOKS[mark])]
    return pieces
