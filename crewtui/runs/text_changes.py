"""What differs between two texts, word by word."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

Mark = Literal["same", "removed", "added"]

_MAX_COMPARED = 1_500  # words or lines on either side; difflib is quadratic
_LINES_THEN_WORDS = (r"[^\n]*\n|[^\n]+", r"\s+|[\w.,]*\w|\S")


class Hunk(NamedTuple):
    """A stretch of the old text, and the text that takes its place."""

    start: int
    end: int
    text: str


def hunks(old: str, new: str, joined_within: int = 0) -> list[Hunk]:
    """Changes with no more than `joined_within` characters between them make one hunk."""
    found: list[Hunk] = []
    position = 0
    for mark, text in marked(old, new):
        start, position = position, position + (mark != "added") * len(text)
        if text and mark != "same":
            hunk = Hunk(start, position, text if mark == "added" else "")
            if found and start - found[-1].end <= joined_within:
                last = found.pop()
                hunk = Hunk(last.start, position, last.text + old[last.end : start] + hunk.text)
            found.append(hunk)
    return found


def marked(old: str, new: str, splitters: Sequence[str] = _LINES_THEN_WORDS) -> Iterator[tuple[Mark, str]]:
    """Lines are matched first, then the words within the lines that differ."""
    if not splitters or not old or not new:
        yield "removed", old
        yield "added", new
        return
    a, b = re.findall(splitters[0], old), re.findall(splitters[0], new)
    shorter = min(len(a), len(b))
    head = next((index for index in range(shorter) if a[index] != b[index]), shorter)
    tail = next((index for index in range(shorter - head) if a[-1 - index] != b[-1 - index]), shorter - head)
    ours, theirs = a[head : len(a) - tail], b[head : len(b) - tail]
    yield "same", "".join(a[:head])
    steps = [("replace", 0, len(ours), 0, len(theirs))]
    if max(len(ours), len(theirs)) <= _MAX_COMPARED:
        steps = list(SequenceMatcher(str.isspace, ours, theirs, autojunk=False).get_opcodes())
    for tag, a_start, a_end, b_start, b_end in steps:
        gone, come = "".join(ours[a_start:a_end]), "".join(theirs[b_start:b_end])
        if tag == "equal":
            yield "same", gone
        else:
            yield from marked(gone, come, splitters[1:])
    yield "same", "".join(a[len(a) - tail :])
