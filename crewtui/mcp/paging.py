"""Answers in pages, so that a long one never floods an assistant."""

from __future__ import annotations

from collections.abc import Iterable

from ..analysis.styled import Line, plain
from ..runs.errors import DebuggerError

PAGE = 4000  # characters


def paged(lines: Iterable[Line], page: int = 1, more: str = "") -> str:
    """A page ends with a line where it can. `more` says how to read on, if that isn't by the next page."""
    text, starts = plain(lines).strip("\n"), [0]
    while len(text) - starts[-1] > PAGE:
        limit = starts[-1] + PAGE
        starts.append(text.rfind("\n", limit - PAGE // 4, limit) + 1 or limit)
    if not 1 <= page <= len(starts):
        raise DebuggerError(f"page is from 1 to {len(starts)}, not {page}.")
    if page == len(starts):
        return text[starts[-1] :]
    shown = text[starts[page - 1] : starts[page]].removesuffix("\n")
    return f"{shown}\n[Page {page} of {len(starts)}. {more or f'page={page + 1} has more.'}]"
