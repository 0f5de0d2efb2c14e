"""Lines of text with a style for each part. A command colours them, and the MCP server sends them plain."""

from __future__ import annotations

from collections.abc import Iterable

from .words import inert

StyledText = str | tuple[str, str]  # text, or text and a style: bold, dim, red, green, yellow or cyan
Line = list[StyledText]

_MARK_STYLES = {"✓": "green", "✗": "red"}


def coloured_mark(mark: str) -> StyledText:
    return mark, _MARK_STYLES.get(mark, "dim")


def plain(lines: Iterable[Iterable[StyledText]]) -> str:
    parts = [each if isinstance(each, str) else each[0] for line in lines for each in ("\n", *line)]
    return inert("".join(parts[1:]))
