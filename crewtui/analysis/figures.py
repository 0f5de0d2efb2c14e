"""How a span ended and what it took, in the words that the commands, the screen and the HTML page share."""

from __future__ import annotations

from ..runs.run import Span
from . import words
from .totals import usage_of


def mark(span: Span) -> str:
    return "✗" if span.failed else "○" if span.exited is None else "-" if span.source == "skipped" else "✓"


def is_stand_in(span: Span) -> bool:
    """Whether its result stands in for a write that was not made, or rests on one that does."""
    return span.traits.served and bool(span.info.get("stand_in"))


def source_of(span: Span) -> str:
    """live, reused, cached, edited, skipped or stand-in."""
    return "stand-in" if is_stand_in(span) and not span.edited else span.shown_source


def brief_figures(span: Span, tokens: int) -> str:
    """How long it ran, or else where its result came from, and then any tokens."""
    took = words.duration(span.seconds) if (source := source_of(span)) == "live" else source
    return f"{took}{took and ' · '}{words.tokens(tokens)}" if tokens else took


def usage_figures(span: Span) -> list[str]:
    """The tokens, cost and time of a span and all that is inside it. The time is empty until it has ended."""
    usage = usage_of(span)
    took = "reused" if span.source == "reused" else words.duration(span.seconds)
    return [words.tokens(usage.tokens), words.money(usage.cost), took]
