"""The limits that the runs of a batch share: one budget, and the `max_rpm` of the crew and of each agent."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable

from ..definition.script_names import is_scripted
from ..replay.budget import Budget
from ..runs.costs import is_paid_for
from ..runs.plan import Policy
from ..runs.run import Run, Span
from .stepping import Judgement, Pace, Waiting

_MINUTE = 60.0


class CallLimits:
    """Says when a live model call may start."""

    def __init__(self, policy: Policy, clock: Callable[[], float]) -> None:
        self.has_budget = not policy.offline and (policy.max_cost is not None or policy.max_tokens is not None)

        self._budget, self._clock = Budget(policy), clock
        self._under_way: list[Span] = []
        self._turns: dict[tuple[str, str], deque[float]] = defaultdict(deque)  # when the last minute's calls began

    def exhausted(self) -> str:
        """Why no further call may start, if that is so."""
        self.settle()
        return self._budget.exhausted()

    def admit(self, call: Span, is_held_up: Callable[[Span], bool] = lambda call: False) -> bool:
        """Take a turn for the call, if there is one now. It doesn't wait for calls that are all held up behind it."""
        is_in_the_way = any(each.run is call.run for each in self._under_way) and all(map(is_held_up, self._under_way))
        if not (is_in_the_way or self._budget.has_room_beside(len(self._under_way))):
            return False
        self._forget_old_turns()
        rates = _rates(call)
        if any(len(self._turns[owner]) >= most for owner, most in rates.items()):
            return False
        for owner in rates:
            self._turns[owner].append(self._clock())
        self._under_way.append(call)
        return True

    def settle(self, ended: Run | None = None) -> None:
        """Count the calls that have returned, and forget those of a run that has ended."""
        for call in list(self._under_way):
            if is_paid_for(call):
                self._budget.count(call)
            elif call.exited is None and call.run is not ended:
                continue
            self._under_way.remove(call)

    def seconds_to_next_turn(self) -> float | None:
        oldest = min((turns[0] for turns in self._turns.values() if turns), default=None)
        if oldest is None:
            return None
        self._forget_old_turns()
        return max(oldest + _MINUTE - self._clock(), 0.0)

    def _forget_old_turns(self) -> None:
        for turns in self._turns.values():
            while turns and turns[0] + _MINUTE <= self._clock():
                turns.popleft()


class LimitedPace(Pace):
    """Another pace, which also stops before each live call once there is a limit to keep."""

    def __init__(self, inner: Pace, limits: CallLimits) -> None:
        self._inner, self.stops_at_live_call = inner, limits.has_budget

    def judge(self, waiting: Waiting) -> Judgement:
        return self._inner.judge(waiting)

    def passed(self, waiting: Waiting) -> None:
        if waiting.span.kind == "crew" and _declared_rates(waiting.span):
            self.stops_at_live_call = True
        self._inner.passed(waiting)

    def ends_run(self, span: Span) -> bool:
        return self._inner.ends_run(span)


def _declared_rates(crew: Span) -> dict[str, int]:
    """By role, with the crew's own under the empty name."""
    rates: dict[str, int] = crew.info.get("facts", {}).get("max_rpm", {})
    return rates


def _rates(call: Span) -> dict[tuple[str, str], int]:
    if (crew := call.enclosing("crew")) is None or is_scripted(call.name):
        return {}
    return {(crew.name, role): most for role, most in _declared_rates(crew).items() if role in ("", call.agent)}
