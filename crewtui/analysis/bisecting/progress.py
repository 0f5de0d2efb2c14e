"""What a bisection says before it starts, and while it runs."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

from ...debugger.bisection import MOST_TRIES, Bisection, Spending, Steps, Try
from ...runs.plan import Policy
from ...runs.run import Span
from .. import words
from ..styled import Line

_MOST_TASKS = 20  # that are listed although no try began there


class Stretch(NamedTuple):
    """The steps from one point of a run up to the next."""

    name: str
    chance: float  # that the culprit is among them
    results: list[bool | None]  # of the tries that began at the first


def forecast(bisection: Bisection) -> list[Line]:
    """What is wrong, and what it may cost to find out why. This needs no try."""
    return [failure_line(bisection), cost_line(bisection.steps, bisection.policy)] if bisection.failure else []


def failure_line(bisection: Bisection) -> Line:
    if (failure := bisection.failure) is None:
        return []
    detail = f": {words.preview(failure.detail)}" if failure.detail else ""
    fails = "failed" if bisection.run.status == "failed" else f"fails `{failure.expectation}`"
    return [(f"Run {bisection.run.id} {fails}{detail}", "bold")]


def cost_line(steps: Steps, policy: Policy) -> Line:
    whole, usual = Spending.of(steps.run.spans), steps.usual_cost
    limits = [f"--max-cost {policy.max_cost:g}"] if policy.max_cost is not None else []
    limits += [f"--max-tokens {policy.max_tokens:,}"] if policy.max_tokens is not None else []
    most = f"after {MOST_TRIES} tries, or about {_amount(whole.times(MOST_TRIES))}"
    return [
        f"Bisecting its {words.count(len(steps.spans), 'step')} usually takes about "
        f"{words.count(usual.calls, 'model call')} and {_amount(usual)}. "
        f"It stops {'at ' + ' or '.join(limits) if limits else most}. ",
        ("Each try makes its writes again.", "yellow") if policy.tools == "rerun" else "It repeats no write.",
    ]


def stretches(bisection: Bisection) -> list[Stretch]:
    """Each try begins one, and so do the likeliest step and, in a short run, each task."""
    assert bisection.search
    spans, chances = bisection.steps.spans, bisection.search.chances
    tasks = {number for number, span in enumerate(spans) if span.task is not spans[number - 1].task}
    tried = {0, bisection.search.likeliest or 0, *(each.start for each in bisection.tries)}
    starts = sorted(tried | tasks if len(tasks) <= _MOST_TASKS else tried)
    return [
        Stretch(
            where(spans[start]),
            sum(chances[start:end]),
            [each.passed for each in bisection.tries if each.start == start],
        )
        for start, end in pairwise([*starts, len(spans)])
    ]


def try_line(bisection: Bisection, attempt: Try) -> Line:
    mark = {True: ("✓ passed", "green"), False: ("✗ failed", "red"), None: ("○ cut short", "yellow")}[attempt.passed]
    paid = f"{words.count(attempt.spent.calls, 'call')}, {_amount(attempt.spent)}" if attempt.spent.calls else "reused"
    problem = f" · {words.preview(attempt.problem, 80)}" if attempt.problem else ""
    return [mark, f" afresh from {where(bisection.steps.spans[attempt.start])}", (f"  {paid}{problem}", "dim")]


def spent_text(bisection: Bisection) -> str:
    tries, spent = len(bisection.tries), bisection.spent
    return (
        f"{tries} {'try' if tries == 1 else 'tries'} · {words.count(spent.calls, 'live model call')} · {_amount(spent)}"
    )


def where(span: Span) -> str:
    """A task's first step goes by the task's name, and a call outside any task by its Flow method."""
    owner = span.task.span if span.task else span.enclosing("flow")
    title = span.task.label if span.task else owner and owner.name
    if owner and title and span in (owner, next((each for each in owner.descendants() if not each.traits.quiet), None)):
        return title
    number = span.detail.place.rpartition("#")[2]
    name = f"{span.agent or span.name}'s call {number}" if span.kind == "model" else span.label
    return f"{title} › {name}" if title else name


def _amount(spending: Spending) -> str:
    return words.money(spending.cost) if spending.cost else words.tokens(spending.tokens)
