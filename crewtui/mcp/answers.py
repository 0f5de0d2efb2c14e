"""Where a run stands, in few words: for the assistant, and as a question for the person."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis import words
from ..analysis.diff import changes_as_text
from ..analysis.divergence import changed_request, stopped_at
from ..analysis.findings import findings
from ..analysis.listing import SpanListing, why_live
from ..analysis.report import cut
from ..analysis.run_lines import ending_lines, finding_lines, heading_lines
from ..analysis.styled import Line
from ..debugger.state import Question, State, Stop
from ..runs.errors import DebuggerError
from ..runs.span_text import error_text, request_text, result_text
from .allowance import Allowance
from .paging import paged

EXCERPT = 1000  # characters
_MOST_FINDINGS = 3
NO_ANSWER = "This is for the person to decide, and no answer came. Tell them, and don't work around it."
WRITE_CHOICES = ("stub", "reuse", "rerun")  # the safest first, since a form may start on it
WRITE_CHOICES_EXPLAINED = (
    "stub: don't make it, and say that it succeeded. reuse: don't make it, and give it the earlier result. "
    "rerun: really make it."
)


def is_for_the_assistant(question: Question, allowance: Allowance) -> bool:
    return question.about == "edit" or (question.about in ("tool", "human") and allowance.may_decide)


def check_answer(question: Question | None, answer: str, allowance: Allowance) -> None:
    if question and not is_for_the_assistant(question, allowance):
        raise DebuggerError("that question is for the person.")
    if question and question.about == "tool" and answer not in WRITE_CHOICES:  # others would go into crewtui.toml
        raise DebuggerError(f"the answer is one of: {', '.join(WRITE_CHOICES)}")


def for_the_person(question: Question) -> str:
    span = question.span
    if question.about == "human":
        parts = ["The program asks you:", cut(span.request["shown"], 4 * EXCERPT), question.text]
        return "\n\n".join(filter(None, parts))
    given = cut(request_text(span), 2 * EXCERPT)
    return f"crewtui is holding {span.label}: {question.text}.\n\n{given}\n\n{WRITE_CHOICES_EXPLAINED}"


def standing(state: State, allowance: Allowance, unanswered: Question | None = None) -> str:
    """`unanswered` is the question at which the run was stopped."""
    if state.refusal or state.run is None:
        raise DebuggerError(cut(error_text(state.refusal, frames=True), 4 * EXCERPT) if state.refusal else "no run.")
    return paged(_lines(state, allowance, unanswered), more="show has the rest.")


def _lines(state: State, allowance: Allowance, unanswered: Question | None) -> Iterator[Line]:
    run = state.run
    assert run
    yield from heading_lines(run)
    if not (state.live or state.is_kept):
        yield ["Nothing new happened in it, so it is not kept."]
    if question := unanswered or state.question:
        yield from _question_lines(question, allowance)
    elif state.stop:
        yield from _pause_lines(state.stop)
    else:
        if call := SpanListing(run).read().first_live:
            yield [why_live(call)]
        yield from ending_lines(run, EXCERPT)
        yield from finding_lines((found := findings(run))[:_MOST_FINDINGS])
        if more := len(found[_MOST_FINDINGS:]):
            yield [f"show lists {words.count(more, 'more finding')}."]


def _pause_lines(stop: Stop) -> Iterator[Line]:
    span = stop.span
    where = f" in {span.task.label}" if span.task and span.kind != "task" else ""
    yield [f"Paused {stop} (span {span.id}){where}", f": {stop.reason}." if stop.reason else "."]
    yield [words.preview(result_text(span) if stop.after else request_text(span), 300)]


def _question_lines(question: Question, allowance: Allowance) -> Iterator[Line]:
    yield [f"Span {question.span.id}: stopped {stopped_at(question).detail}"]
    if question.about == "human":
        yield [cut(for_the_person(question), EXCERPT)]
    elif texts := changed_request(question):
        yield [cut(changes_as_text(*texts), EXCERPT)]
    elif question.about == "tool":
        yield [cut(request_text(question.span), EXCERPT)]
    yield [_way_on(question, allowance)]


def _way_on(question: Question, allowance: Allowance) -> str:
    if is_for_the_assistant(question, allowance):
        choices = {"edit": "keep or drop.", "tool": WRITE_CHOICES_EXPLAINED, "human": "the text to type."}
        return f"Call step with answer: {choices[question.about]}"
    if question.about == "budget":
        return allowance.way_to_more if allowance.is_spent else "replay goes on from here."
    if question.about == "offline":
        return "Without offline, that call is made live."
    command = "crewtui replay --tools stub|reuse|rerun" if question.about == "tool" else "crewtui replay"
    return f"{NO_ANSWER} They can go on with `{command}` in a terminal."
