"""What a span is told when the run lets it go. An edit beats a recording, which beats a live call."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Literal

from ..wire.messages import EFFECTS, Json
from . import edits
from .history import History, recorded_outcome
from .journal import Journal
from .output_files import back_up, file_state
from .plan import Edit, Policy
from .recorder import Recorder
from .replay import decide
from .run import Run, Source, Span, task_place
from .tool_effects import ToolEffects

LOST_RESULT = "The call was made, but its result was not recorded."
CHOICES = {
    "tool": ("reuse", "rerun", "pure", "reads", "writes"),
    "edit": ("keep", "drop"),
    "budget": ("lift",),
    "offline": ("lift",),
}  # a person's answer is any text


@dataclass(frozen=True)
class Question:
    """Something that the run can't decide for itself. It waits before `span` until it is answered."""

    about: Literal["tool", "edit", "human", "budget", "offline"]
    span: Span
    text: str
    record: Span | None = None  # the earlier call that this one would repeat, or that it differs from
    edit: Edit | None = None
    undeclared: bool = False  # the tool counts as `writes` only because nobody has said what it is


@dataclass(frozen=True)
class Verdict:
    source: Source
    outcome: Json | None = None  # None lets the span do its work
    record: Span | None = None
    edit: Edit | None = None
    note: str = ""

    @property
    def is_live(self) -> bool:
        return self.source == "live"


def answered(result: Any) -> Json:
    return {"result": result, "error": None}


class Verdicts:
    def __init__(
        self, journal: Journal, run: Run, recorder: Recorder, history: History, effects: ToolEffects, policy: Policy
    ) -> None:
        self._journal, self._run, self._recorder, self._history = journal, run, recorder, history
        self._effects, self._policy = effects, policy
        self.answers: dict[Span, str] = {}  # to questions about one span
        self.spent_tokens = 0
        self.spent_cost: float | None = 0.0
        self._stale: dict[Span, Edit] = {}

    def arrive(self, span: Span) -> None:
        """Apply a carried edit at once, so that a pause here shows the request as it will be sent."""
        sample = self._run.plan.sample
        edit, stale = edits.find(self._run.plan.edits, "request", span)
        if edit and stale:
            self._stale[span] = edit
        elif edit:
            self.apply(span, edit)
        if sample and sample.model and span.kind == "model" and task_place(span) == sample.task:
            span.info.setdefault("asked", span.detail.key)
            self._recorder.change_request(span, {"model": sample.model})

    def apply(self, span: Span, edit: Edit) -> None:
        span.info.setdefault("asked", span.detail.key)
        self._stale.pop(span, None)
        span.edited = True
        self._recorder.change_request(
            span, {key: edit.value[key] for key in edits.EDITABLE[span.kind] if key in edit.value}
        )

    def settle_stale(self, question: Question, keep: bool) -> tuple[Edit, ...]:
        """The run's edits, with a stale one pinned to today's request or dropped."""
        span, stale = question.span, question.edit
        assert stale
        self._stale.pop(span, None)
        remaining = tuple(edit for edit in self._run.plan.edits if edit is not stale)
        if not keep:
            return remaining
        kept = replace(stale, key=span.detail.key)
        if kept.what == "request":
            self.apply(span, kept)
        return (*remaining, kept)

    def count(self, span: Span) -> None:
        """Add a live model call to what the budget sees."""
        self.spent_tokens += span.tokens
        self.spent_cost = None if span.cost is None or self.spent_cost is None else self.spent_cost + span.cost

    def judge(self, span: Span) -> Verdict | Question:
        """Changes nothing, so it may be asked again."""
        plan = self._run.plan
        if span.kind == "task" and span.task and (pinned := self._pinned(span)):
            return pinned
        edit, stale = edits.find(plan.edits, "result", span)
        if doubted := self._stale.get(span) or (edit if stale else None):
            text = f"the edit ({doubted}) was made on a request that has changed since"
            return Question("edit", span, text, self._history.counterpart(span), doubted)
        if edit:
            return Verdict("given", answered(edit.value), edit=edit)
        if span.kind not in EFFECTS:
            return Verdict("live")
        if plan.sample and (span.kind in ("file", "callback") or (span.kind == "memory" and "text" in span.request)):
            return Verdict("skipped", answered(None))
        if plan.sample and span.label == "human feedback" and task_place(span) == plan.sample.task:
            return Verdict("skipped", answered(""))  # it is the model's first answer that is being tried
        facts, record = self._history.facts(span)
        decision = decide(facts)
        if decision.action == "ask":
            choice = self.answers.get(span) or self._policy.answers.get(span.name) or self._policy.tools
            if choice is None:
                undeclared = self._effects.declared(span) is None
                return Question("tool", span, decision.reason, record, undeclared=undeclared)
            if choice == "reuse":
                outcome = recorded_outcome(record) if record else answered(LOST_RESULT)
                return Verdict("reused", outcome, record, note=f"reused on request, though {decision.reason}")
        if decision.action == "serve" and record:
            return self._served(span, record)
        if facts.cached:
            return Verdict("cached")
        return self._obstacle(span, decision.reason) or self._live(span, record, decision.reason)

    def prepare_file(self, span: Span, verdict: Verdict) -> str:
        """New output replaces a file that was edited by hand, so that text is kept elsewhere."""
        if span.kind == "file" and verdict.is_live and file_state(span, self._journal) == "hand-edited":
            return f"{span.name} held text that no run here wrote. That is now in {back_up(span, self._journal)}"
        return ""

    def _pinned(self, span: Span) -> Verdict | None:
        assert span.task
        plan = self._run.plan
        pin = edits.task_pin(plan.edits, span.task)
        if pin and pin.what == "output":
            return Verdict("given", answered({"raw": pin.value}), edit=pin)
        beside_sample = plan.sample and span.task.place not in (plan.sample.task, *plan.sample.earlier)
        if pin or (beside_sample and not (span.parent and span.parent.task)):
            return Verdict("skipped", answered({"raw": "", "skipped": True}), edit=pin)
        return None

    def _served(self, span: Span, record: Span) -> Verdict:
        state = file_state(span, self._journal) if span.kind == "file" else None
        if state in ("missing", "ours"):
            return Verdict("reused", None, record, note="restored")
        note = "left as it is, since it has been edited by hand" if state == "hand-edited" else ""
        return Verdict("reused", recorded_outcome(record), record, note=note)

    def _live(self, span: Span, record: Span | None, reason: str) -> Verdict | Question:
        if span.kind != "human":
            return Verdict("live", None, record, note=reason and f"run again: {reason}")
        if span in self.answers:
            return Verdict("live", answered(self.answers[span]))
        return Question("human", span, span.request["prompt"])

    def _obstacle(self, span: Span, reason: str) -> Question | None:
        """What forbids a live call, if anything does."""
        policy, sample = self._policy, self._run.plan.sample
        outside_sample = sample and all(task_place(each) != sample.task for each in [span, *span.ancestors()])
        if span.kind != "file" and (policy.offline or (outside_sample and span.kind in ("model", "human"))):
            earlier = self._history.counterpart(span)
            changed = earlier and earlier.detail.digest != span.detail.digest
            reason = reason or ("its request has changed" if changed else "there is no recording of it")
            return Question("offline", span, reason, earlier if changed else None)
        if span.kind != "model":
            return None
        if policy.max_tokens is not None and self.spent_tokens >= policy.max_tokens:
            return Question(
                "budget", span, f"{self.spent_tokens:,} tokens are spent, of --max-tokens {policy.max_tokens:,}"
            )
        if policy.max_cost is not None and self.spent_cost is None:
            return Question("budget", span, "a model's price is unknown, so --max-cost can't be kept; use --max-tokens")
        if policy.max_cost is not None and (self.spent_cost or 0) >= policy.max_cost:
            return Question("budget", span, f"${self.spent_cost:.4f} is spent, of --max-cost {policy.max_cost:g}")
        return None
