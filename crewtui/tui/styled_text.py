"""The lines that a command prints, in the screen's colours."""

from __future__ import annotations

from collections.abc import Iterable

from ..analysis.styled import Line
from .document import Block

_LOOKS = {"dim": "muted", "red": "bad", "green": "good", "yellow": "warn", "cyan": "accent"}


def blocks_of(lines: Iterable[Line]) -> list[Block]:
    return [
        Block([(part, "") if isinstance(part, str) else (part[0], _LOOKS.get(part[1], part[1])) for part in line])
        for line in lines
    ]
