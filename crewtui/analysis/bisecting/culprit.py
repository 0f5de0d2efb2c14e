"""The step that a bisection names: its bad answer beside a good one, and the path from there to the result."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass
from typing import NamedTuple

from ...debugger.bisection import Bisection, counterpart
from ...runs.result import result_span
from ...runs.run import Run, Span
from ...runs.span_text import comparable_result, request_text, result_text
from .. import words
from ..why import pattern_for
from .hints import only_in, result_of

_SHORT = 400  # characters of an answer that is shown whole
_AROUND = 30  # characters on either side of the text that is followed


class Hop(NamedTuple):
    span: Span
    before: str
    match: str  # text that the good run lacks here, if any stands out
    after: str


@dataclass(frozen=True)
class Culprit:
    span: Span  # in the run that the user named, unless the source has changed this step since
    bad: str
    good: str
    good_run: Run
    good_span: Span | None
    path: list[Hop]

    @property
    def answers(self) -> tuple[str, str]:
        """The bad answer and the good one. Of long ones, only the lines that differ."""
        if max(len(self.bad), len(self.good)) <= _SHORT:
            return self.bad, self.good
        return _own_lines(self.bad, self.good), _own_lines(self.good, self.bad)

    @property
    def description(self) -> str:
        span = self.span
        method = span.enclosing("flow")
        owner = span.task.label if span.task else method and method.name
        where = f" in {owner}" if owner and span.kind != "task" else ""
        if span.source == "given" or span.detail.original:
            return f"the edited result of {span.label}{where}"
        if span.kind == "delegation":
            return f"{(span.parent and span.parent.agent) or 'the manager'}'s delegation to {span.name}{where}"
        if span.kind == "model":
            calls = [each for each in span.run.children[span.parent_id] if each.kind == "model"]
            which = f" (call {calls.index(span) + 1} of {len(calls)})" if len(calls) > 1 else ""
            return f"{span.agent or span.name}'s answer{which}{where}"
        return f"the result of {span.label}{where}"


def culprit_of(bisection: Bisection) -> Culprit | None:
    number = bisection.search.likeliest if bisection.search else None
    if bisection.verdict != "found" or number is None:
        return None
    step = bisection.steps.spans[number]
    good_runs = [each.run for each in bisection.good_tries if each.run and each.start <= number]
    good_run = min(good_runs, key=lambda run: abs(bisection.steps.first_change(run) - number))
    twin = counterpart(step, good_run)
    bad, good = result_text(step), result_text(twin) if twin else ""
    named = _chosen_delegation(step, twin) or step
    path = [hop._replace(span=_as_recorded(hop.span, bisection.run)) for hop in _path(step, good, good_run)]
    return Culprit(_as_recorded(named, bisection.run), bad, good, good_run, twin, path)


def _chosen_delegation(step: Span, twin: Span | None) -> Span | None:
    """The delegation that the bad answer asked for, and the good one did not."""
    in_good = [each.detail.digest for each in _asked_for(twin)] if twin else []
    chosen = (each for each in _asked_for(step) if each.kind == "delegation" and each.detail.digest not in in_good)
    return next(chosen, None) if step.kind == "model" and step.source != "given" else None


def _asked_for(call: Span) -> list[Span]:
    later = (each for each in call.run.children[call.parent_id] if each.id > call.id)
    return [
        each for each in itertools.takewhile(lambda each: each.kind != "model", later) if each.traits.called_by_model
    ]


def _path(step: Span, good_answer: str, good_run: Run) -> list[Hop]:
    """The delegations and tasks that the bad answer went through."""
    run, around = step.run, set(step.ancestors())
    later = [span for span in run.spans if span.traits.has_agent_loop and span.exited and span.exited > step.entered]
    last = result_span(run)
    later = sorted([*later, *([last] if last and last.kind == "flow" else [])], key=lambda span: span.exited or 0)
    result = result_of(run)
    marks = only_in(result_text(step), [good_answer, result_of(good_run)])
    if pattern := next((each for each in map(pattern_for, marks) if each.search(result)), None):
        return [_hop(span, found) for span in later if (found := pattern.search(result_text(span)))]
    # No text of its own reaches the result, so go by who was handed whose output, and then gave another answer.
    asked, path, passed_on = _asked_for(step), list[Hop](), list[str]()
    for span in later:
        is_reached = span in around or span in asked or span is later[-1]
        if is_reached or any(text in request_text(span) for text in passed_on):
            twin, text = counterpart(span, good_run), result_text(span)
            if twin is None or comparable_result(twin) != comparable_result(span):
                own = (
                    pattern_for(mark).search(text) for mark in only_in(text, [result_text(twin)] if twin else [text])
                )
                first = min(filter(None, own), key=re.Match.start, default=None)
                path.append(_hop(span, first) if first else Hop(span, words.preview(text, 2 * _AROUND + 10), "", ""))
                passed_on += filter(None, [text.strip()])
    return path


def _hop(span: Span, found: re.Match[str]) -> Hop:
    before, after = found.string[: found.start()], found.string[found.end() :]
    if len(before) > _AROUND:
        before = "…" + before[-_AROUND:].split(" ", 1)[-1]
    if len(after) > _AROUND:
        after = after[:_AROUND].rsplit(" ", 1)[0] + "…"
    return Hop(span, words.squeezed(before).lstrip(), words.squeezed(found[0]), words.squeezed(after).rstrip())


def _own_lines(text: str, other: str) -> str:
    """The text, with each stretch of lines that the other has too left out."""
    shared = set(other.splitlines())
    stretches = itertools.groupby(filter(str.strip, text.splitlines()), key=shared.__contains__)
    return "\n".join("…" if is_shared else "\n".join(lines) for is_shared, lines in stretches)


def _as_recorded(span: Span, run: Run) -> Span:
    twin = span if span.run is run else counterpart(span, run)
    return twin if twin and comparable_result(twin) == comparable_result(span) else span
