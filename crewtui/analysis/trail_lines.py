"""What `why` prints: the trail of a text, or why a method of a Flow fired."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from ..definition.problems import suggest
from ..runs.errors import DebuggerError
from ..runs.flows import Flows
from ..runs.run import Run, Span
from . import words
from .flow_graph import FlowProgress
from .flow_reasons import MARKS, explain, value_preview
from .styled import Line
from .trail import Trail

_AROUND = 40  # characters on each side of the text


def trail_lines(trail: Trail, run: str = "") -> Iterator[Line]:
    """`run` is how the user has named the run."""
    yield [(trail.origin.sentence, "bold")]
    for span in trail.path:
        before, match, after = _in_whole_words(*trail.excerpt(span, 2 * _AROUND))
        where = f"{span.task.label} › " if span.task and span.kind != "task" else ""
        label = where + (trail.use_of_state(span) or span.label)
        yield [(f"{span.id:>4} ", "dim"), f"{label}  ", (before, "dim"), (match, "yellow"), (after, "dim")]
    if not trail.leads:
        return
    yield []
    yield [("The figures of that prompt, with those that its reply uses first:", "bold")]
    width = max(len(lead.figure) for lead in trail.leads)
    for lead in trail.leads:
        before, match, after = map(words.squeezed, lead.excerpt)
        figure, part = (f"  {lead.figure:<{width}}  ", "yellow"), (f"  ‹{lead.part}›", "cyan")
        yield [figure, (before, "dim"), match, (after, "dim"), part]
    command = ["crewtui", "why", trail.leads[0].figure.lstrip("-"), run or str(trail.origin.span.run.id)]
    yield [("Trace one with: ", "dim"), shlex.join([*command, "--span", str(trail.origin.span.id)])]


def _in_whole_words(before: str, match: str, after: str) -> list[str]:
    after = re.sub(r"\s\S*\Z", "", after[: _AROUND + 1]) + "…" if len(after) > _AROUND else after
    return [words.last_words(words.squeezed(before), _AROUND), words.squeezed(match), words.squeezed(after)]


def method_lines(run: Run, reference: str) -> Iterator[Line]:
    """Why a method of a Flow fired each time, and what it changed; or why it didn't."""
    kickoffs = Flows(run).kickoffs
    if not (having := [kickoff for kickoff in kickoffs if reference in kickoff.methods]):
        names = dict.fromkeys(name for kickoff in kickoffs for name in kickoff.methods)
        raise DebuggerError(f"run {run.id} has no Flow with a method {reference!r}.{suggest(reference, names)}")
    for kickoff in having:
        progress = FlowProgress(kickoff, run.now)
        calls: list[Span | None] = [*kickoff.calls_by(run.now, reference)]
        for call in calls or [None]:
            sentence, reasons, remark = explain(progress, reference, call)
            yield [(f"{call.id:>4} " if call else "", "dim"), (sentence, "bold")]
            for reason in reasons if call is None or reasons[1:] else ():
                mark = MARKS[reason.prospect], "green" if reason.prospect == "taken" else "dim"
                yield ["  " * (reason.depth + (3 if call else 1)), mark, reason.text]
            for change in kickoff.changes(call) if call else ():
                old, new = (value_preview(value, 40) for value in change[1:])
                yield ["      ", (f"state.{change.field}  ", "cyan"), (f"{old} → ", "dim"), new]
            if remark:
                yield [(f"      {remark}", "yellow")]
