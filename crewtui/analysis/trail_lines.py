"""The trail of a text, as the lines that `why` prints."""

from __future__ import annotations

from collections.abc import Iterator

from . import words
from .styled import Line
from .why import Trail


def trail_lines(trail: Trail) -> Iterator[Line]:
    yield [(trail.origin.sentence, "bold")]
    for span in trail.path:
        before, match, after = (words.squeezed(part) for part in trail.excerpt(span))
        where = f"{span.task.label} › " if span.task and span.kind != "task" else ""
        yield [(f"{span.id:>4} ", "dim"), f"{where}{span.label}  ", (before, "dim"), (match, "yellow"), (after, "dim")]
