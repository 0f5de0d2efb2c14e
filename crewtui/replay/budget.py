"""What a run's live model calls have cost, against --max-cost and --max-tokens."""

from __future__ import annotations

from ..runs.plan import Policy
from ..runs.run import Span


class Budget:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._tokens = 0
        self._cost: float | None = 0.0  # None once a call's price is unknown
        self._dearest: tuple[int, float] | None = None  # the most tokens and the most money that one call has taken

    def count(self, call: Span) -> None:
        self._tokens += call.tokens
        price = 0.0 if call.cost is None and self._policy.unpriced_is_free else call.cost
        self._cost = None if price is None or self._cost is None else self._cost + price
        tokens, cost = self._dearest or (0, 0.0)
        self._dearest = max(tokens, call.tokens), max(cost, call.cost or 0.0)

    def has_room_beside(self, under_way: int) -> bool:
        """Whether some of the budget will be left after that many more calls, if none is dearer than any so far."""
        max_tokens, max_cost = self._policy.max_tokens, self._policy.max_cost
        if not under_way or (max_tokens is None and max_cost is None):
            return True
        if self._dearest is None:
            return False
        tokens, cost = self._tokens + under_way * self._dearest[0], (self._cost or 0.0) + under_way * self._dearest[1]
        return (max_tokens is None or tokens < max_tokens) and (max_cost is None or cost < max_cost)

    def exhausted(self) -> str:
        """Why no further call may start, if that is so."""
        max_tokens, max_cost = self._policy.max_tokens, self._policy.max_cost
        if max_tokens is not None and self._tokens >= max_tokens:
            return f"{self._tokens:,} tokens are spent, of --max-tokens {max_tokens:,}"
        if max_cost is None:
            return ""
        if self._cost is None:
            return "a model's price is unknown, so --max-cost can't be kept; use --max-tokens"
        return f"${self._cost:.4f} is spent, of --max-cost {max_cost:g}" if self._cost >= max_cost else ""
