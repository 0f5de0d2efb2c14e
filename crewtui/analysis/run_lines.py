"""A run, or one of its spans, as the lines that `show` prints."""

from __future__ import annotations

from collections.abc import Iterator

from ..runs.edits import unused_edits
from ..runs.errors import DebuggerError
from ..runs.flows import Flows
from ..runs.result import final_result
from ..runs.run import Run, Span
from ..runs.span_text import as_text, error_text, message_text, request_text, result_text
from . import words
from .figures import brief_figures, is_stand_in, mark
from .findings import Finding
from .listing import SpanListing, clock_remark
from .report import BRIEF, cut, summary
from .styled import Line, coloured_mark
from .tool_names import OwnNames, main_argument
from .totals import usage_of


def find_span(run: Run, number: int) -> Span:
    if not 1 <= number <= len(run.spans):
        raise DebuggerError(f"run {run.id} has no span {number}. It has {words.count(len(run.spans), 'span')}.")
    return run.spans[number - 1]


def heading_lines(run: Run) -> Iterator[Line]:
    yield [(run.title, "bold"), f"  {summary(run)}"]
    unused = unused_edits(run)
    for edit in run.plan.edits:
        yield [(f"edit  {edit}", "cyan"), ("  no longer applies" * (edit in unused), "yellow")]
    if clock := clock_remark(run.log):
        yield [(clock, "cyan")]


def tree_lines(run: Run, found: list[Finding], routine: bool = False, brief: bool = False) -> Iterator[Line]:
    """A line for each span. With `brief`, only tasks show their output."""
    listing = SpanListing(run) if routine else SpanListing(run).read()
    flagged = {finding.span for finding in found} & listing.hidden
    previews: dict[str | None, str] = {}  # by stored outcome, since a loop's results repeat
    arguments: dict[str, str] = {}  # by stored request
    own_names = OwnNames(run.spans)

    def outcome(span: Span, stored: str | None) -> str:
        if brief:
            return _beside(result_text(span), BRIEF) if span.kind == "task" else ""
        if span.id in run.children and any(not child.traits.quiet for child in span.children):
            return ""
        if stored not in previews:
            previews[stored] = _beside(own_names(result_text(span)[:1000]), 60)
        return previews[stored]

    def argument(span: Span, stored: str) -> str:
        if span.kind != "tool":
            return ""
        if stored not in arguments:
            arguments[stored] = f" {main_argument(span, 50)}".rstrip()
        return arguments[stored]

    pending = [(span, "") for span in reversed(listing.children(None, flagged))]
    while pending:
        span, indent = pending.pop()
        detail = span.detail
        yield [
            (f"{span.id:>4} {indent}", "dim"),
            coloured_mark(mark(span)),
            f" {span.label}{argument(span, detail.request)}  ",
            (brief_figures(span, span.tokens), "yellow" if "stand_in" in detail.info and is_stand_in(span) else "dim"),
            outcome(span, detail.outcome),
        ]
        for note in detail.info.get("notes", ()):
            yield [(f"     {indent}  {words.preview(note, 400)}", "yellow")]
        if span.id in run.children:
            inner = f"{indent}  "
            pending += [(child, inner) for child in reversed(listing.children(span.id, flagged))]
    if hidden := len(listing.hidden - flagged):
        yield [(f"     Left out: {hidden:,} routine (requests, file changes, stored state). --all lists them.", "dim")]


def finding_lines(found: list[Finding]) -> Iterator[Line]:
    for each in found:
        yield [(f"\n! {each.code}", "yellow"), f" (span {each.span.id})  {each.message}\n  ", (each.advice, "dim")]


def ending_lines(run: Run, limit: int | None = None) -> Iterator[Line]:
    """The run's error or its result, cut short at the limit."""
    if run.error:
        frames = error_text({**run.error, "message": cut(run.error["message"], limit)}, frames=True)
        yield ["\n", (frames, "red")]
    elif result := final_result(run)["raw"]:
        yield [("\nResult\n", "bold"), cut(result, limit)]


def span_lines(span: Span, found: list[Finding]) -> Iterator[Line]:
    """All that a span was given and gave back. The result comes first, since a prompt can be very long."""
    where = span.task.label if span.task and span.kind != "task" else None
    facts = [span.agent, where and f"in {where}", brief_figures(span, usage_of(span).tokens)]
    yield [
        (f"{span.id} ", "dim"),
        coloured_mark(mark(span)),
        (f" {span.label}  ", "bold"),
        (" · ".join(filter(None, facts)), "dim"),
    ]
    if defined := span.info.get("where"):
        yield [(f"defined at {defined[0]}:{defined[1]}", "dim")]
    for note in span.info.get("notes", ()):
        yield [(note, "yellow")]
    yield from finding_lines([each for each in found if each.span is span])
    if error := span.error:
        yield _section("error", error_text(error, frames=True))
    elif result := result_text(span):
        yield _section("result", result)
    if span.kind == "flow" and (kickoff := Flows(span.run).kickoff_of(span)):
        if changed := {change.field: change.new for change in kickoff.changes(span)}:
            yield _section("changes of the state", as_text(changed))
        yield _section("state before", as_text(kickoff.state_at(span.entered)))
    yield from _request_lines(span)


def _request_lines(span: Span) -> Iterator[Line]:
    request = span.request
    if not span.traits.text and request:
        yield _section("request", request_text(span))
        return
    for field, value in request.items():
        if field == "messages":
            for number, message in enumerate(value, 1):
                yield _section(f"{number} {message['role']}", message_text(message))
        elif field == "context" and isinstance(value, list):
            for passage in value:
                yield _section(f"context from {passage['task']}", passage["text"])
        elif value or field in span.traits.text:
            yield _section(field, as_text(value))


def _beside(text: str, limit: int) -> str:
    return f"  {words.preview(text, limit)}".rstrip()


def _section(heading: str, text: str) -> Line:
    return [(f"\n=== {heading} ===\n", "bold"), text]
