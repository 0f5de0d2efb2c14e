"""The steps of a run that could have gone another way, and the plan for a fresh try from each."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...runs.edits import shaped_span
from ...runs.plan import Cut, Plan
from ...runs.run import Run, Span
from ...runs.span_text import comparable_result
from ..forks import replay_plan
from .spending import Spending


class Steps:
    """They are in the order of the tree, not of time, so that parallel branches don't interleave."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.spans = list(_steps_in(run.children.get(None, [])))
        self._numbers = {span: number for number, span in enumerate(self.spans)}

    @property
    def usual_cost(self) -> Spending:
        """In simulations, a search of n steps takes about as much as 1.6 log2(n) + 1.8 whole runs."""
        return Spending.of(self.run.spans).times(1.6 * math.log2(len(self.spans) or 1) + 1.8)

    def number_of(self, span: Span) -> int | None:
        """The number of the step that the span is or lies in, or else of the first step inside it."""
        nearby = (span, *span.ancestors(), *span.descendants())
        return next((self._numbers[each] for each in nearby if each in self._numbers), None)

    def plan_from(self, number: int) -> Plan:
        """Keep all before this step, and draw the rest afresh, including the answers that a person gave by an edit."""
        start, redrawn, plan = self.spans[number], set(self.spans[number:]), replay_plan(self.run)
        around = set(start.ancestors())
        tasks, keys = set[str](), {span.detail.key for span in self.run.spans if span.kind == "human"}
        for span in _in_tree_order(self.run.children.get(None, [])):
            if span is start:
                break
            if span.task and span.task.span not in around:
                tasks.add(span.task.place)
            elif span not in around and not span.traits.container:
                keys.add(span.detail.key)
        answers = (edit for edit in plan.edits if edit.what in ("output", "result"))
        dropped = [edit for edit in answers if shaped_span(edit, self.run) in redrawn]
        edits = tuple(edit for edit in plan.edits if edit not in dropped)
        return replace(plan, edits=edits, cut=Cut(start.label, frozenset(tasks), frozenset(keys)))

    def first_change(self, other: Run, start: int = 0) -> int:
        """The first step to which the other run did not give the same answer on the same input, or else their count."""
        by_key = {span.detail.key: span for span in other.spans}
        pairs = enumerate(self.spans[start:], start)
        changed = (number for number, span in pairs if not _same_answer(span, by_key.get(span.detail.key)))
        return next(changed, len(self.spans))

    def alike(self, other: Run, start: int) -> list[int]:
        """The steps from `start` on to which the other run gave the same answer, whatever their input."""
        by_place = {span.detail.place: span for span in other.spans}
        pairs = enumerate(self.spans[start:], start)
        return [number for number, span in pairs if _same_answer(span, by_place.get(span.detail.place))]

    def are_those_of(self, other: Run) -> bool:
        return self.first_change(other) == len(self.spans) == len(Steps(other).spans)


def counterpart(span: Span, other: Run) -> Span | None:
    """The other run's span with the same request, or else the one in the same place."""
    ended = [each for each in other.spans if each.kind == span.kind and each.exited is not None]
    same_request = (each for each in ended if each.detail.key == span.detail.key)
    same_place = (each for each in ended if each.detail.place == span.detail.place)
    return next(same_request, None) or next(same_place, None)


def _steps_in(spans: Iterable[Span]) -> Iterator[Span]:
    for span in spans:
        if span.source == "given" or span.detail.original:
            yield span
        elif not span.traits.served:
            yield from _steps_in(span.children)
        elif _can_be_redrawn(span):
            yield span


def _can_be_redrawn(call: Span) -> bool:
    """A write can't, since it is never made again. Nor can a person's answer."""
    if call.exited is None or call.source not in ("live", "reused"):
        return False
    if call.info.get("writes") or call.info.get("wrote_to"):
        return False
    is_save = call.kind == "memory" and "text" in call.request
    return call.kind == "model" or (call.traits.looks_up and not is_save)


def _in_tree_order(spans: Iterable[Span]) -> Iterator[Span]:
    for span in spans:
        yield span
        yield from span.descendants()


def _same_answer(span: Span, other: Span | None) -> bool:
    if other is None or other.exited is None:
        return False
    return span.detail.outcome == other.detail.outcome or comparable_result(span) == comparable_result(other)
