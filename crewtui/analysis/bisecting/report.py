"""What a bisection came to, in words and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ...debugger.bisection import Bisection, Spending
from ...wire.protocol import Json
from .. import words
from ..figures import is_stand_in
from ..styled import Line, plain
from .culprit import Culprit, culprit_of
from .hints import hints_for
from .progress import spent_text, where

_SHOWN = 1_500  # characters of an answer


def verdict_lines(bisection: Bisection, culprit: Culprit | None) -> Iterator[Line]:
    """The verdict and how sure it is, then whatever the tries could not take into account."""
    if culprit:
        yield [(f"The culprit is {culprit.description}.", "bold")]
        yield [_evidence(bisection)]
    elif bisection.verdict == "passes":
        yield [(_why_it_passes(bisection), "bold")]
        return
    elif bisection.verdict == "systematic":
        yield from _systematic(bisection)
    else:
        yield from _unsure(bisection)
    for note in _notes(bisection):
        yield [(note, "yellow")]


def outcome_lines(bisection: Bisection) -> Iterator[Line]:
    yield from verdict_lines(bisection, culprit := culprit_of(bisection))
    if culprit:
        yield from _culprit_lines(culprit)
    if bisection.tries:
        yield [(spent_text(bisection), "dim")]


def bisect_report(bisection: Bisection) -> Json:
    culprit, search, spent = culprit_of(bisection), bisection.search, bisection.spent
    runs = filter(None, [bisection.check, *(each.run for each in bisection.tries)])
    reused = Spending.of(span for run in runs for span in run.spans if span.source == "reused")
    task = culprit and culprit.span.task
    return {
        "verdict": bisection.verdict,
        "culprit": culprit and {"task": task and task.name, "kind": culprit.span.kind, "span": culprit.span.id},
        "probes": len(bisection.tries),
        "model_calls": {"live": spent.calls, "reused": reused.calls},
        "cost_usd": spent.cost and round(spent.cost, 10),
        "confidence": round(search.confidence, 4) if search and bisection.verdict != "unsure" else None,
        "summary": plain(verdict_lines(bisection, culprit)),
        "run_id": str((culprit.span.run if culprit else bisection.run).id),
        "bad_answer": culprit and culprit.bad,
        "good_answer": culprit and culprit.good,
        "good_run_id": culprit and str(culprit.good_run.id),
        "path": [hop.span.id for hop in culprit.path if hop.span.run is culprit.span.run] if culprit else [],
    }


def _culprit_lines(culprit: Culprit) -> Iterator[Line]:
    bad_run, good_run = culprit.span.run.id, culprit.good_run.id
    bad, good = culprit.answers
    yield ["\n", ("Its bad answer", "red"), (f"  run {bad_run}, span {culprit.span.id}", "dim")]
    yield [_indented(bad)]
    yield [("A good one", "green"), (f"  run {good_run}", "dim")]
    yield [_indented(good)]
    if culprit.path:
        yield ["\n", ("From there to the result", "bold")]
    for span, before, match, after in culprit.path:
        yield [(f"{span.id:>4} ", "dim"), f"{where(span)}  ", (before, "dim"), (match, "yellow"), (after, "dim")]
    yield ["\n", (f"`crewtui diff {bad_run} {good_run}` compares the two runs.", "dim")]


def _evidence(bisection: Bisection) -> str:
    assert bisection.search
    number = bisection.search.likeliest or 0
    counts = Counter((each.start <= number, each.passed) for each in bisection.tries)
    redrawn, kept = ((counts[side, True], counts[side, True] + counts[side, False]) for side in (True, False))
    after = f"; of those that kept it, {kept[0]} of {kept[1]}" if kept[1] else ""
    return f"{_sure(bisection)}: of the tries that drew it afresh, {redrawn[0]} of {redrawn[1]} passed{after}."


def _sure(bisection: Bisection) -> str:
    assert bisection.search
    return f"{min(int(bisection.search.confidence * 100), 99)}% sure"


def _why_it_passes(bisection: Bisection) -> str:
    if bisection.check is None:
        return f"Run {bisection.run.id} passes, so there is nothing to look for."
    first = next((span for span in bisection.check.spans if "why_live" in span.info), None)
    change = f" The first change is at {where(first)}: {first.info['why_live']}." if first else ""
    return f"Run {bisection.run.id} passes when it is replayed with today's source.{change}"


def _systematic(bisection: Bisection) -> Iterator[Line]:
    yield [("The fault is systematic, not bad luck: no fresh try passed.", "bold")]
    if bisection.search is None:
        yield ["The run has no model call or read that could go another way."]
        return
    whole = sum(each.start == 0 and each.passed is False for each in bisection.tries)
    yield [
        f"{_sure(bisection)}: {len(bisection.tries)} tries failed, {whole} of them from the very start. "
        "Change a prompt, a tool, the model or an input."
    ]
    if pointed := hints_for(bisection.expect, bisection.steps.run, ()).first:
        yield [f"`why` and the findings point to: {', '.join([*dict.fromkeys(map(where, pointed))][:3])}."]


def _unsure(bisection: Bisection) -> Iterator[Line]:
    yield [(f"Unsure: {words.preview(bisection.reason, 400).rstrip('.')}.", "bold")]
    if (search := bisection.search) is None or not bisection.tries:
        return
    if (number := search.likeliest) is None:
        yield ["No try has passed so far."]
    else:
        yield [f"So far the likeliest culprit is {where(bisection.steps.spans[number])}, at {search.confidence:.0%}."]
    yield ["Another bisection reuses these tries."]


def _notes(bisection: Bisection) -> Iterator[str]:
    examined = bisection.steps.run
    if examined is not bisection.run:
        yield f"The program has changed since run {bisection.run.id}, so this is about its replay, run {examined.id}."
    if bisection.good_tries:
        return
    if bisection.failure and bisection.failure.broken:
        yield f"The expectation itself may be wrong, since {words.preview(bisection.failure.detail, 300)}"
    spans = (span for each in bisection.tries if each.run for span in each.run.spans if span.traits.may_write)
    unmade = (span for span in spans if is_stand_in(span) or (span.source == "reused" and span.info.get("writes")))
    if names := [*dict.fromkeys(span.name for span in unmade)][:5]:
        yield (
            f"No try ran {', '.join(names)}, since that may write. If the fault goes through it, declare it `reads` "
            "in crewtui.toml, or allow it with --tools rerun."
        )
    if edits := [str(edit) for edit in examined.plan.edits if edit.what in ("skip", "request")]:
        yield f"The tries kept these edits: {'; '.join(edits)}."


def _indented(answer: str) -> str:
    text = answer if len(answer) <= _SHOWN else f"{answer[:_SHOWN]}…"
    return "\n".join(f"  {line}" for line in text.splitlines() or ["(nothing)"])
