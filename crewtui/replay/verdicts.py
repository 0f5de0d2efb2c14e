"""What a span is told when the run lets it go. An edit beats a recording, which beats a live call."""

from __future__ import annotations

from dataclasses import replace

from ..runs.costs import is_paid_for
from ..runs.plan import Policy
from ..runs.run import Span, task_place
from ..store.journal import Journal
from ..store.writer import RunWriter
from ..wire.protocol import Exit, Json
from .budget import Budget
from .carried_edits import CarriedEdits
from .declarations import Declarations, subject_of
from .doubts import Doubts
from .echoes import without_echoes
from .effects import Effects, has_failed, is_named_like_a_read
from .files import Files
from .history import History, live_seconds, was_cut_off
from .made_calls import MadeCalls
from .outcomes import Verdict, answered, from_record, stand_in
from .questions import Question
from .rules import Facts, decide
from .start_up import start_up_verdict
from .writes import Writes, write_id


class Verdicts:
    """Each span goes through `edits.arrive`, `judge` (perhaps several times), `carry_out` and `leave`."""

    def __init__(self, journal: Journal, writer: RunWriter, declarations: Declarations, policy: Policy) -> None:
        self.answers: dict[Span, str] = {}  # to questions about one span
        self.files = Files(journal, writer, policy.offline)
        self._writer, self._run, self._policy = writer, writer.run, policy
        self._history = History(journal, self._run)
        self.edits = CarriedEdits(writer, self._history)
        self._effects = Effects(declarations, self._history)
        self._doubts = Doubts(writer.secrets, self._history, self.files, policy)
        self._writes = Writes(self._run, self._history, self._effects, self._doubts.about_write)
        self._made = MadeCalls(writer, self._effects)
        self._budget = Budget(policy)
        # For each tool that is running again, the recorded spans inside it that it has yet to reach.
        self._redone: dict[Span, list[Span]] = {}
        self._has_gone_live = False
        self._sandboxed = policy.sandboxed or self._run.plan.sample is not None

    def judge(self, span: Span) -> Verdict | Question:
        """Decide the span's verdict, or what to ask the user. This changes nothing, so it may be called again."""
        if edited := self.edits.judge(span):
            return edited
        if early := start_up_verdict(span, self._history, self._effects, self._policy.offline):
            return early
        if span.kind == "file" and self._run.plan.batch:
            return Verdict("live")  # into the run's private copy, where a later task may read it
        if (self._sandboxed and _saves(span)) or _is_left_out_of_sample(span):
            return Verdict("skipped", answered("" if span.kind == "human" else None))
        if span.kind == "file" and self._doubts.lacks_secret(span.request) and self._doubts.serves_gaps:
            return Verdict("skipped", answered(None), note="not written, since the recording left a secret out of it")
        if span.kind == "callback":
            return self._callback(span)
        if not span.traits.served:
            return Verdict("live")
        if span.traits.quiet and (settled := self._inside_tool(span) or self._file_change(span)):
            return settled
        return self._write(span) if self._effects.writes(span) else self._read(span)

    def _callback(self, span: Span) -> Verdict:
        """A callback runs again, unless it was recorded in format 1.

        That format didn't record a callback's requests, so they would be sent twice.
        """
        record = next(self._history.records(span), None) if self._history.tree.ancestors else None
        is_whole = record and (record.run.format == 1 or record.info.get("served_whole"))
        if record and is_whole and not self._doubts.about(span, record):
            return Verdict("reused", record.recorded_outcome, record, info={"served_whole": True})
        return Verdict("live")

    def _inside_tool(self, span: Span) -> Verdict | Question | None:
        """The verdict for a request or file change, where the tool or custom LLM around it has already decided that."""
        if (tool := span.enclosing("tool", "model")) is None or tool.exited is not None:
            return None
        if tool in self._redone:
            record = next((each for each in self._redone[tool] if _is_same_call(each, span)), None)
            if record and not (span.info.get("unservable") or record.observed.get("unservable")):
                return self._served(span, record)
            return Verdict("skipped", answered(None)) if span.kind == "disk" else None
        if tool.info.get("writes") or not self._effects.writes(span):
            return Verdict("live", info={"writes": True} if self._effects.writes(span) else {})
        return None

    def _file_change(self, span: Span) -> Verdict | None:
        if span.kind != "disk":
            return None
        if span.info.get("facts", {}).get("only_if_known") and not self.files.holds_own_text(span):
            return Verdict("skipped", answered(None), note="left as it is, since none of these runs wrote its text")
        if span.request["how"] == "append":
            earlier = self.files.still_appended(span, self._writes.earlier_appends(span))
            if held := earlier.find(span):
                outcome = answered({"offset": held.offset, "size": held.size})
                return replace(self._served(span, held.record), outcome=outcome)
            if lines := earlier.where_to_split(span):
                return Verdict("skipped", answered({"size": 0, "lines": lines}))
            if self.files.stand_ins.are_in(span.request["content"]):
                return Verdict("skipped", answered(None), note="not written, since it holds a stand-in for a secret")
            if self._was_appended_in_service(span):
                return Verdict("skipped", answered(None), note="not written, since the recorded run has appended to it")
        return None if self._effects.writes(span) else Verdict("live")

    def _was_appended_in_service(self, span: Span) -> bool:
        """The service has a copy of the file of its own, so it doesn't matter what this one holds.

        A request has had its entry there, even if it would be worded differently now. A script's may be its output.
        """
        recorded = self._history.service_run
        if (
            not recorded
            or self._policy.tools == "rerun"
            or self._effects.writes(span)
            or self.files.has_rewritten(span)
        ):
            return False
        earlier = (each for each in self._writes.earlier_appends(span) if each.run.id == recorded.id)
        texts = [each.request["content"] for each in earlier if each.request["how"] == "append"]
        return any(recorded.plan.target.entry or text in span.request["content"] for text in texts)

    def _read(self, span: Span) -> Verdict | Question:
        doubt, record = self._best_record(span)
        decision = decide(Facts(recorded=bool(record), doubt=doubt))
        if decision.action == "serve" and record:
            return self._served(span, record)
        if span.info.get("cached"):
            return Verdict("cached")
        return self._live(span, None, decision.reason)

    def _best_record(self, span: Span) -> tuple[str, Span | None]:
        """The nearest record that is still valid. Failing that, the nearest one, with the reason why it is not."""
        nearest: tuple[str, Span | None] = "", None
        for record in self._history.records(span):
            if record.source == "cached" and span.info.get("cached"):
                continue  # the cache has whatever the first call gave this time
            if not (doubt := self._doubt_about_read(span, record)):
                return "", record
            nearest = nearest if nearest[1] else (doubt, record)
        return nearest

    def _doubt_about_read(self, span: Span, record: Span) -> str:
        if span.kind == "state":  # stored state is served as first recorded, even in a fresh try
            return ""
        if self._history.is_rejected(span, record):
            return "this is a fresh try"
        # A sample or a bisection must start from what its base run had, even if that was a failure or stale data.
        plan = self._run.plan
        keeps_data = plan.is_bisection and not (self._has_gone_live or record.run.plan.is_bisection)
        if doubt := self._doubts.about(span, record, keeps_data):
            return doubt
        if not span.traits.looks_up or _saves(span):
            return ""
        is_pure = span.kind == "tool" and self._effects.declarations.effect_of(span) == "pure"
        if has_failed(record) and not (self._policy.offline or plan.sample or plan.is_bisection or is_pure):
            return "it had failed"
        write = None if is_pure or span.kind == "memory" else self._writes.written_before(span, record)
        return _changed_by(write)

    def _doubt_if_it_reads(self, span: Span, record: Span) -> str:
        """An MCP tool or a POST counts as a write for want of knowing better. If it reads, its result may be stale."""
        if self._effects.may_only_read(span):
            return _changed_by(self._writes.written_before(span, record, to_its_host=True))
        return ""

    def _write(self, span: Span) -> Verdict | Question:
        facts, record = self._writes.facts(span)
        decision = decide(facts)
        if decision.action == "serve" and record:
            if not (doubt := self._doubt_if_it_reads(span, record)):
                return self._served(span, record)
            if self._has_standing_answer(span) and not is_named_like_a_read(span):  # it must not be repeated on a guess
                return replace(self._served(span, record), note=f"reused since it may be a write, though {doubt}")
            decision = decide(replace(facts, doubt=doubt))
        if decision.action == "live":
            return self._live(span, None, "", writes=True)
        subject, declarations = subject_of(span), self._effects.declarations
        choice = (
            self.answers.get(span)
            or self._policy.answers.get(subject)
            or self._policy.tools
            or self._policy.settled.get(span.detail.key)
            or declarations.answer_for(subject)
        )
        earlier = self._history.stand_in_for(span) if choice != "rerun" else None
        if earlier and not self._doubts.about(span, earlier):
            return stand_in(span, earlier, record, decision.reason)
        # A batch is told `rerun` so that it may write at all. Resuming it must not repeat a write that was cut off.
        if choice is None or (choice == "rerun" and self._run.plan.batch and was_cut_off(record)):
            declarable = span if span.kind == "request" else span.enclosing("tool")
            assert declarable
            undeclared = declarations.effect_of(declarable) is None
            table = "requests" if span.kind == "request" else "tools"
            text = decision.reason
            if span.kind == "disk":
                text = f"it is about to {span.request['how'].replace('append', 'append to')} that file, and {text}"
            return Question("tool", span, text, record, None, undeclared, subject_of(declarable), table)
        if choice == "rerun":
            return self._live(span, record, "" if facts.may_repeat else decision.reason, writes=True)
        if choice == "reuse" and facts.recorded and record and not record.observed.get("unservable"):
            note = f"reused on request, though {decision.reason}"
            return replace(self._served(span, record, overruled=True), note=note)
        verdict = stand_in(span, record if choice == "reuse" else None, record, decision.reason)
        return without_echoes(verdict, span) if self._run.plan.is_bisection else verdict

    def _has_standing_answer(self, span: Span) -> bool:
        subject = subject_of(span)
        return bool(
            self._policy.tools or subject in self._policy.answers or self._effects.declarations.answer_for(subject)
        )

    def _served(self, span: Span, record: Span, overruled: bool = False) -> Verdict:
        """`overruled` means that the record is in doubt, and the user wants it all the same."""
        state = self.files.state_of(span) if span.kind == "file" else None
        if state in ("missing", "ours"):
            return Verdict("reused", None, record, note="restored")
        note = "left as it is, since it has been edited by hand" if state == "hand-edited" else ""
        if self._doubts.lacks_secret(record.recorded_outcome):
            note = "its result lacks a secret, which the recording left out"
        stamps = self._doubts.stamps_once_served(span, record, overruled)
        info: Json = {"stamps": stamps} if stamps else {}
        if span.kind == "tool" and record.run.format == 1 and not self._effects.declarations.effect_of(span):
            info["opaque"] = True
        if self._effects.writes(span):
            info |= {"writes": True, "write_id": write_id(record)}
        return from_record(span, record, info, note)

    def _live(self, span: Span, record: Span | None, reason: str, writes: bool = False) -> Verdict | Question:
        sample = self._run.plan.sample
        before_sample = sample and all(task_place(each) != sample.task for each in [span, *span.ancestors()])
        forbidden = self._policy.offline or (before_sample and span.kind in ("model", "human"))
        if forbidden and not span.traits.local:
            reason, changed = self._why_live(span, reason)
            return Question("offline", span, reason, changed)
        if span.kind == "model" and (spent := self._budget.exhausted()):
            return Question("budget", span, spent)
        if span.label == "human feedback" and self._run.plan.is_bisection:
            return Verdict("skipped", answered(""))  # nobody is there, so a try takes the model's first answer
        if span.kind == "human" and span not in self.answers:
            return Question("human", span, span.request["prompt"])
        note = reason and f"run again: {reason}"
        info: Json = {"writes": True} if writes else {}
        if self._run.plan.base and not self._has_gone_live and not span.traits.local:
            info["why_live"] = self._why_live(span, reason)[0]
            note = f"the first live call: {info['why_live']}"
        return Verdict(
            "live", answered(self.answers[span]) if span.kind == "human" else None, record, note=note, info=info
        )

    def _why_live(self, span: Span, doubt: str) -> tuple[str, Span | None]:
        """Why the call must run live, and the earlier call in its place if that had a different request."""
        earlier = self._history.counterpart(span)
        digests = (span.detail.digest, span.info.get("format_1_digest"))
        if earlier and earlier.detail.digest not in digests:
            return doubt or "its request has changed", earlier
        return doubt or ("it had failed" if earlier and earlier.failed else "there is no recording of it"), None

    # Carrying out verdicts

    def carry_out(self, span: Span, verdict: Verdict) -> str:
        """Start the span under this verdict. Returns a sentence if a file had to be copied aside."""
        record, is_served = verdict.record, verdict.source == "reused"
        span.edited = span.edited or verdict.source == "given"
        span.info.update(verdict.info)
        self._has_gone_live = self._has_gone_live or "why_live" in verdict.info
        if verdict.edit:
            span.detail.origin = verdict.edit.run
        elif record and is_served:
            span.detail.origin = record.detail.origin
        changes_file = "path" in span.info and not verdict.outcome and not self._sandboxed
        backup = self.files.before_change(span) if changes_file else ""
        for note in filter(None, [verdict.note, backup]):
            span.add_note(note)
        if record and is_served:
            self._note_served(span, record, verdict)
        self._writer.start(span, verdict.source, verdict.outcome, record if is_served else None)
        if verdict.info.get("writes"):
            self._writes.note(span, record, served="write_id" in verdict.info, redo=verdict.redo)
        elif verdict.edit:
            self.note_override(span)
        return backup

    def note_as_made(self, span: Span) -> None:
        """Start a span that went ahead before the debugger heard of it."""
        self._made.start_unjudged(span)
        if span.info.get("writes"):
            self._writes.note(span, None, served=False)

    def leave(self, span: Span, message: Exit) -> None:
        """Finish the span."""
        observed = message.get("observed", {})
        is_live = span.source == "live" and span.exited is None
        was_write = span.info.get("writes")
        self._effects.conclude(span, observed)
        if span.info.get("writes") and not was_write:
            self._writes.note(span, None, served=False)
        self._redone.pop(span, None)
        if span.kind != "disk":
            self.files.note_contents()
        if span.kind == "request":
            self.files.note_written(observed.get("wrote", {}))
            if is_live and span.request["via"] == "process":
                self.files.command_inputs.note_changes(by_command=True)
        if "read" in observed:
            self._made.note_reads(span, observed)
            self.files.command_inputs.watch(observed["read"])
        self._writer.finish(span, message)
        if is_live and is_paid_for(span):
            self._budget.count(span)

    def note_override(self, span: Span) -> None:
        """A person has supplied the call's result. If it is a write, the reads after it are in doubt."""
        if self._effects.writes(span):
            self._writes.note_override(span)

    def _note_served(self, span: Span, record: Span, verdict: Verdict) -> None:
        if span.run.plan.batch:  # an expectation about time must not pass just because the call was reused
            span.info["took"] = live_seconds(record)
        outcome = record.recorded_outcome
        if read := outcome.get("observed", {}).get("read"):
            self.files.command_inputs.watch(read)
        self.files.stand_ins.has_gaps |= self._doubts.lacks_secret(outcome)
        if span.kind == "disk" and verdict.outcome and verdict.outcome["result"]:
            self.files.skip_append(span, verdict.outcome["result"])
        if verdict.redo:
            self._redone[span] = [each for each in record.descendants() if each.traits.quiet and each.detail.outcome]
        elif span.traits.quiet and record in (waiting := self._redone.get(span.enclosing("tool", "model") or span, [])):
            waiting.remove(record)


def _changed_by(write: Span | None) -> str:
    return f"{write.name}, which comes before it, has changed things since it was recorded" if write else ""


def _saves(span: Span) -> bool:
    """Whether it writes an output file, or adds to what the crew keeps between runs."""
    if span.kind == "memory":
        return "text" in span.request
    return span.kind == "file" or (span.kind == "state" and span.request["how"] == "save")


def _is_left_out_of_sample(span: Span) -> bool:
    """A sample is the model's first answer, so the sampled task's callbacks and human feedback are skipped."""
    sample = span.run.plan.sample
    return bool(
        sample and task_place(span) == sample.task and (span.kind == "callback" or span.label == "human feedback")
    )


def _is_same_call(one: Span, other: Span) -> bool:
    return (one.kind, one.name, one.detail.digest) == (other.kind, other.name, other.detail.digest)
