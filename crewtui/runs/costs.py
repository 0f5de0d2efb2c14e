"""Which calls cost money, and adding their costs up."""

from __future__ import annotations

from collections.abc import Iterable

from .run import Span


def is_paid_for(span: Span) -> bool:
    """Whether a model answered, in this run or in the one that it reuses. A refusal is an error that has tokens."""
    answered = not span.failed or span.prompt_tokens is not None
    return span.kind == "model" and span.exited is not None and answered and span.source != "given"


def total_cost(costs: Iterable[float | None]) -> float | None:
    """None if any is unknown."""
    listed = list(costs)
    return None if None in listed else round(sum(filter(None, listed)), 10)
