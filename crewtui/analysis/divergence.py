"""Where a replay has left its recording. `replay --offline` and `assert_replays` are this one check."""

from __future__ import annotations

from dataclasses import dataclass

from ..debugger.state import Question, State
from ..runs.run import Run
from .diff import Difference, changes_as_text, diff_runs


@dataclass(frozen=True)
class Divergence:
    verdict: str  # "stopped" or "differs from the recording"
    detail: str  # the rest of that sentence
    texts: tuple[str, str] | None  # what was recorded, and what there is now

    def __str__(self) -> str:
        return f"{self.verdict} {self.detail}" + (f"\n{changes_as_text(*self.texts)}" if self.texts else "")


def divergence(state: State, recorded: Run) -> Divergence | None:
    """Why a replay that has stopped or ended differs from its recording. An error is reported by the caller."""
    if state.question:
        return stopped_at(state.question)
    if state.run is None or state.run_status != "finished" or recorded.status != "finished":
        return None  # a recording that was cut short can't say what should follow its end
    for diff in diff_runs(recorded, state.run):  # a change that needs no new call, such as a task that is gone
        if first := diff.first:
            detail = f"at {diff.name}: {first.explanation}{first.where}"
            return Divergence("differs from the recording", detail, first.texts())
    return None


def stopped_at(question: Question) -> Divergence:
    span = question.span
    tool = span.parent and span.parent.enclosing("tool") if span.traits.quiet else None
    around = "".join(f" in {each.label}" for each in (tool, span.kind != "task" and span.task) if each)
    cause = "it needs an answer" if question.about == "human" else question.text
    return Divergence("stopped", f"before {span.label}{around}: {cause}.", changed_request(question))


def changed_request(question: Question) -> tuple[str, str] | None:
    """The earlier call's request and today's, if they differ."""
    span, record = question.span, question.record
    return Difference("input", record, span).texts() if record and record.detail.digest != span.detail.digest else None
