"""Where `why` goes next when a model has worked a figure out: the figures that the model was given."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..runs.run import Span
from ..runs.span_text import result_text
from .claims import figures_of
from .origins import FRAMEWORK, labelled_messages

MOST_LEADS = 12
_AROUND = 32


class Lead(NamedTuple):
    figure: str
    part: str  # of the prompt
    excerpt: tuple[str, str, str]  # the figure, with what stands before and after it


def leads_of(call: Span, worked_out: re.Pattern[str]) -> list[Lead]:
    """Those that the reply repeats come first, the nearest to the figure in question first of all."""
    reply = result_text(call)
    places = [found.start() for found in worked_out.finditer(reply)] or [0]
    distances: dict[str, int] = {}
    for claim in figures_of(reply):
        # Working comes before its result.
        distance = min(at - claim.start if claim.start < at else 4 * (claim.start - at) for at in places)
        distances[claim.value] = min(distance, distances.get(claim.value, distance))
    parts = [part for _, parts in labelled_messages(call) for part in parts]
    # In a call that a program makes by itself, no part is known, so all of it counts as the framework's.
    known = [part for part in parts if part.origin != FRAMEWORK] if call.task else parts
    leads: dict[str, Lead] = {}
    for part in reversed(known or parts):
        for claim in figures_of(part.text):
            if claim.value not in leads and (claim.value in distances or len(leads) < MOST_LEADS):
                end = claim.start + len(claim.text)
                excerpt = part.text[max(claim.start - _AROUND, 0) : claim.start], claim.text, part.text[end:][:_AROUND]
                leads[claim.value] = Lead(claim.text, "prompt" if part.origin == FRAMEWORK else part.origin, excerpt)
    ranked = sorted(leads, key=lambda value: (value not in distances, distances.get(value, 0)))
    return [leads[value] for value in ranked[:MOST_LEADS]]
