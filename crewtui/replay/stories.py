"""All that had happened before a person was asked, as one number that two runs can compare."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ..runs.run import Span
from ..wire.stamps import stamp
from .order import comes_before


class _Story(NamedTuple):
    question: Span
    total: int  # the steps' hashes are added up, so that their order doesn't count
    beside: list[Span]  # the earlier spans that were not over, or on a parallel branch


class Stories:
    def __init__(self, summary: Callable[[Span], tuple[str, str]], with_requests: bool) -> None:
        self._summary, self._with_requests = summary, with_requests
        self._latest: dict[int, _Story] = {}  # by run

    def before(self, question: Span) -> int:
        """It goes on from the run's last question, so that a long conversation is read only once."""
        last = self._latest.get(question.run.id)
        if last and last.question is question:
            return last.total
        total, steps, start = 0, [], 0
        if last and last.question.id < question.id and comes_before(last.question, question):
            total, steps, start = last.total, last.beside, last.question.id - 1
        beside = []
        for step in (*steps, *filter(self._counts, question.run.spans[start : question.id - 1])):
            if step.done_by(question.entered) and comes_before(step, question):
                total += int(stamp(" ".join(self._summary(step))), 16)
            else:
                beside.append(step)
        self._latest[question.run.id] = _Story(question, total, beside)
        return total

    def _counts(self, span: Span) -> bool:
        """A served tool has no spans inside it, so those are left out on both sides."""
        counts = span.kind in ("task", "model", "tool", "human") or (self._with_requests and span.kind == "request")
        return counts and not any(each.traits.served for each in span.ancestors())
