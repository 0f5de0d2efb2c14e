"""Applying a plan's edits, and a sample's choices, to the spans that they were made for."""

from __future__ import annotations

from dataclasses import replace

from ..runs import edits
from ..runs.plan import Edit
from ..runs.run import Span, task_place
from ..store.writer import RunWriter
from ..wire.protocol import Format1Identity, Json
from .history import History
from .outcomes import Verdict, answered
from .questions import Question


class CarriedEdits:
    def __init__(self, writer: RunWriter, history: History) -> None:
        self._writer, self._run, self._history = writer, writer.run, history
        self._stale: dict[Span, Edit] = {}

    def judge(self, span: Span) -> Verdict | Question | None:
        """The verdict that an edit gives this span, or a question if the edit is stale. None if no edit applies."""
        if span.kind == "task" and span.task and (pinned := self._pinned(span)):
            return pinned
        if not (self._run.plan.edits or self._stale):
            return None
        edit, stale = edits.find(self._run.plan.edits, "result", span)
        if doubted := self._stale.get(span) or (edit if stale else None):
            text = f"the edit ({doubted}) was made on a request that has changed since"
            if not edits.on_todays_request(doubted, span)[1]:
                text = f"the edit ({doubted}) no longer applies, since the text that it changed has changed too"
            return Question("edit", span, text, self._history.counterpart(span), doubted)
        return Verdict("given", answered(edit.value), edit=edit) if edit else None

    def arrive(self, span: Span, format_1: Format1Identity | None = None) -> None:
        """Apply a carried edit at once, so that a pause here shows the request as it will be sent."""
        if self._history.tree.has_format_1:
            self._history.old_identities.assign(span, format_1)
            self._repin_old_edits(span)
        sample = self._run.plan.sample
        edit, stale = edits.find(self._run.plan.edits, "request", span) if self._run.plan.edits else (None, False)
        if edit and stale:
            self._stale[span] = edit
        elif edit:
            self.apply(span, edit)
        if sample and sample.model and span.kind == "model" and task_place(span) == sample.task:
            self._change_request(span, {"model": sample.model})

    def apply(self, span: Span, edit: Edit) -> None:
        self._stale.pop(span, None)
        span.edited = True
        self._change_request(span, {key: edit.value[key] for key in span.traits.editable if key in edit.value})

    def settle_stale(self, question: Question, keep: bool) -> tuple[Edit, ...]:
        """The run's edits, with a stale one dropped, or made again on today's request."""
        span, stale = question.span, question.edit
        assert stale
        self._stale.pop(span, None)
        remaining = tuple(edit for edit in self._run.plan.edits if edit is not stale)
        kept, _ = edits.on_todays_request(stale, span)
        if not keep or (kept.what == "request" and kept.value == kept.original):
            return remaining
        if kept.what == "request":
            self.apply(span, kept)
        return (*remaining, kept)

    def _change_request(self, span: Span, changes: Json) -> None:
        span.info.setdefault("asked", span.detail.key)
        self._writer.change_request(span, changes)
        if self._history.tree.has_format_1:
            self._history.old_identities.assign(span, edit=changes)
            self._repin_old_edits(span)

    def _repin_old_edits(self, span: Span) -> None:
        old, carried = self._history.old_identities.get(span), self._run.plan.edits
        if old and old.key != span.detail.key and any(edit.key == old.key for edit in carried):
            self._writer.set_edits(tuple(replace(e, key=span.detail.key) if e.key == old.key else e for e in carried))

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
