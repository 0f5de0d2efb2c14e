"""Finding text anywhere in a run."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from ..runs.run import Run, Span
from ..runs.span_text import message_text, request_text, result_text
from .listing import is_routine


@dataclass(frozen=True)
class Hit:
    span: Span
    in_result: bool
    before: str
    match: str
    after: str


def search_pattern(text: str) -> re.Pattern[str]:
    return re.compile(r"\s+".join(map(re.escape, text.split())), re.IGNORECASE)


def find(run: Run, text: str, moment: int) -> Iterator[Hit | None]:
    """Hits in the order of the run, with those in routine requests last, since most repeat what a tool returned.

    It yields None after each span, so that a caller can pause a long search.
    """
    pattern, spans = search_pattern(text), list(run.spans)
    read: dict[int | None, int] = {}  # how much of each conversation has been searched
    for span in chain((span for span in spans if not is_routine(span)), filter(is_routine, spans)):
        if span.entered > moment:
            continue
        if span.kind == "model":
            messages = span.request["messages"]
            known = read.get(span.parent_id, 0)
            asked = "\n".join(map(message_text, messages[known if known < len(messages) else 0 :]))
            read[span.parent_id] = len(messages)
        else:
            asked = f"{span.name}\n{request_text(span)}"
        for in_result, searched in [(False, asked), (True, result_text(span) if span.done_by(moment) else "")]:
            if found := pattern.search(searched):
                start, end = found.span()
                yield Hit(span, in_result, searched[max(start - 30, 0) : start], found[0], searched[end : end + 80])
        yield None
