"""Calls, tokens and money: for a run, each agent and each task, at any moment."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from ..runs.costs import is_paid_for
from ..runs.run import Run, Span, TaskEntry


@dataclass(slots=True)
class Totals:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    priced: float = 0.0
    unpriced_calls: int = 0
    uncounted_calls: int = 0  # the server reported no tokens

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def cost(self) -> float | None:
        return None if self.unpriced_calls else max(round(self.priced, 10), 0.0)

    def add(self, span: Span, sign: int = 1) -> None:
        self.calls += sign
        if span.prompt_tokens is None:
            self.uncounted_calls += sign
        else:
            self.prompt_tokens += sign * span.prompt_tokens
            self.completion_tokens += sign * (span.completion_tokens or 0)
        if span.cost is None:
            self.unpriced_calls += sign
        else:
            self.priced += sign * span.cost

    def __add__(self, other: Totals) -> Totals:
        return Totals(*(getattr(self, name) + getattr(other, name) for name in self.__slots__))


class Tally:
    """Totals up to some moment. `seek` reads only the moments in between, so stepping through a long run is quick."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.live, self.reused = Totals(), Totals()
        self.agents: dict[str | None, Totals] = defaultdict(Totals)
        self.tasks: dict[TaskEntry | None, Totals] = defaultdict(Totals)
        self._moment = -1
        self._counted: set[int] = set()

    def seek(self, moment: int | None = None) -> Tally:
        run = self.run
        moment = run.now if moment is None else moment
        forward = moment > self._moment
        low, high = sorted((moment, self._moment))
        for signed in run.moments[low + 1 : high + 1]:
            if signed < 0 and (span := run.spans[-signed - 1]).kind == "model":
                # A failed call may be answered by hand later, so remember which calls were counted.
                if forward and is_paid_for(span):
                    self._counted.add(signed)
                    self._add(span, 1)
                elif not forward and signed in self._counted:
                    self._counted.remove(signed)
                    self._add(span, -1)
        self._moment = moment
        return self

    def _add(self, span: Span, sign: int) -> None:
        (self.live if span.source == "live" else self.reused).add(span, sign)
        self.agents[span.agent].add(span, sign)
        self.tasks[self.run.task_of[span.id - 1]].add(span, sign)


def usage_of(span: Span) -> Totals:
    usage = Totals()
    for each in (span, *span.descendants()):
        if is_paid_for(each):
            usage.add(each)
    return usage
