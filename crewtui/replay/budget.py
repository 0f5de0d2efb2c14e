"""What a run's live model calls have cost, against --max-cost and --max-tokens."""

from __future__ import annotations

from ..runs.plan import Policy
from ..runs.run import Span


class Budget:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._tokens = 0
        self._cost: float | None = 0.0  # None once a call's price is unknown

    def count(self, call: Span) -> None:
        self._tokens += call.tokens
        self._cost = None if call.cost is None or self._cost is None else self._cost + call.cost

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
