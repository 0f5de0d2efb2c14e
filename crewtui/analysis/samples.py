"""What a set of samples came to."""

from __future__ import annotations

from ..debugger.sampling import Attempt
from . import words
from .figures import is_stand_in, usage_figures
from .totals import Totals, usage_of


def sample_figures(attempt: Attempt) -> str:
    if attempt.span is None:
        return ""
    unmade = ["with a stand-in"] if any(map(is_stand_in, attempt.span.descendants())) else []
    return " · ".join(filter(None, [*usage_figures(attempt.span), *unmade]))


def pass_rates(attempts: list[Attempt]) -> list[str]:
    """A line for each model."""
    lines = []
    for model in dict.fromkeys(attempt.model for attempt in attempts):
        done = [attempt for attempt in attempts if attempt.model == model and attempt.done]
        if not done:
            continue
        cost = sum((usage_of(attempt.span) for attempt in done if attempt.span), Totals()).cost
        rate = f"{sum(bool(attempt.passed) for attempt in done)} of {len(done)} passed"
        distinct = words.count(len({attempt.raw for attempt in done if attempt.raw is not None}), "distinct answer")
        parts = [distinct, words.money(cost)] if done[0].passed is None else [rate, distinct, words.money(cost)]
        lines.append(f"{done[0].model_name or 'the crew’s model'}: {' · '.join(parts)}")
    return lines
