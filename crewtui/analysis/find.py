"""Finding text anywhere in a run."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from ..runs.run import Run, Span
from ..runs.span_text import message_text, request_text, result_text
from ..store.search import spans_that_may_hold
from .listing import is_routine

_LONG_RUN = 1000  # spans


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
    if len(spans) > _LONG_RUN and (likely := (yield from spans_that_may_hold(run, text))) is not None:
        first_word = text.split()[0].casefold()
        named = {name for name in {span.name for span in spans} if first_word in name.casefold()}
        spans = [span for span in spans if span.id in likely or span.name in named or span.failed]
    for span in chain((span for span in spans if not is_routine(span)), filter(is_routine, spans)):
        if span.entered > moment:
            continue
        asked = _new_messages(span) if span.kind == "model" else f"{span.name}\n{request_text(span)}"
        for in_result, searched in [(False, asked), (True, result_text(span) if span.done_by(moment) else "")]:
            if found := pattern.search(searched):
                start, end = found.span()
                yield Hit(span, in_result, searched[max(start - 30, 0) : start], found[0], searched[end : end + 80])
        yield None


def _new_messages(call: Span) -> str:
    """Those that the call before it didn't have, so that a text is found once in a conversation."""
    siblings = call.run.children[call.parent_id]
    before = range(bisect.bisect_left(siblings, call.id, key=lambda span: span.id) - 1, -1, -1)
    known = next((len(siblings[index].request["messages"]) for index in before if siblings[index].kind == "model"), 0)
    messages = call.request["messages"]
    return "\n".join(map(message_text, messages[known if known < len(messages) else 0 :]))
