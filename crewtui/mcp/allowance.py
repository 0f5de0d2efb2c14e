"""What the person who started the server lets an assistant do without asking: spend so much, and maybe decide."""

from __future__ import annotations

from ..analysis import words
from ..analysis.totals import Totals
from ..runs.plan import Policy
from .calls import CALL


class Allowance:
    """The budget is for all of the server's work together, or else each replay would renew it."""

    def __init__(self, max_cost: float, max_tokens: int, may_decide: bool) -> None:
        self.may_decide = may_decide  # about writes, and what the program asks a person
        self._grant = max_cost, max_tokens
        self._dollars, self._tokens = max_cost, max_tokens  # what is left

    @property
    def is_spent(self) -> bool:
        return self._dollars <= 0 or self._tokens <= 0

    @property
    def way_to_more(self) -> str:
        return (
            f"The server's budget ({self._size}) is spent. Only the person can raise it, when they are asked or with "
            "`crewtui mcp --max-cost USD --max-tokens N`."
        )

    @property
    def _size(self) -> str:
        return f"{words.money(self._grant[0])} or {self._grant[1]:,} tokens"

    def charge(self, dollars: float, tokens: int) -> None:
        self._dollars -= dollars
        self._tokens -= tokens

    def limit(self, policy: Policy, max_cost: float | None, max_tokens: int | None, used: Totals | None = None) -> None:
        """Budget work that has `used` this much, which is charged already. The limits can only lower it."""
        used = used or Totals()
        dollars, tokens = max(self._dollars, 0) + used.priced, max(self._tokens, 0) + used.tokens
        policy.max_cost = dollars if max_cost is None else min(dollars, max_cost)
        policy.max_tokens = tokens if max_tokens is None else min(tokens, max_tokens)
        policy.unpriced_is_free = max_cost is None  # a local model is held by the tokens alone

    async def ask_for_more(self, reason: str = "crewtui has spent its budget for model calls.") -> bool:
        if await CALL.get().ask_the_person(f"{reason}\n\nMay it spend another {self._size}?", ("no", "yes")) != "yes":
            return False
        self._dollars, self._tokens = max(self._dollars, 0) + self._grant[0], max(self._tokens, 0) + self._grant[1]
        return True
