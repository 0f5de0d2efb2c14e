"""What model calls have cost, or are expected to."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...runs.costs import is_paid_for, total_cost
from ...runs.plan import Policy
from ...runs.run import Span


@dataclass(frozen=True)
class Spending:
    calls: int = 0
    tokens: int = 0
    cost: float | None = 0.0  # None if a price is unknown

    @classmethod
    def of(cls, spans: Iterable[Span]) -> Spending:
        """Of the model calls among these spans, whether they were live or reused."""
        calls = [span for span in spans if span.kind == "model" and span.source != "given" and span.started is not None]
        cost = total_cost(span.cost for span in calls if is_paid_for(span))
        return cls(len(calls), sum(span.tokens for span in calls), cost)

    def __add__(self, other: Spending) -> Spending:
        cost = None if self.cost is None or other.cost is None else self.cost + other.cost
        return Spending(self.calls + other.calls, self.tokens + other.tokens, cost)

    def times(self, factor: float) -> Spending:
        cost = None if self.cost is None else self.cost * factor
        return Spending(round(self.calls * factor), round(self.tokens * factor), cost)

    def excess(self, policy: Policy) -> str:
        """The limit that it goes past, if there is one."""
        if policy.max_tokens is not None and self.tokens > policy.max_tokens:
            return f"another try would go past --max-tokens {policy.max_tokens:,}"
        if policy.max_cost is None or (self.cost is None and policy.unpriced_is_free):
            return ""
        if self.cost is None:
            return "a model's price is unknown, so --max-cost can't be kept; use --max-tokens"
        return f"another try would go past --max-cost {policy.max_cost:g}" if self.cost > policy.max_cost else ""
