"""One live run: which of its waiting spans go ahead, and where it stops.

It has no threads and no process. Messages and commands come in one at a time, and verdicts go out through `send`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import cast

from ..replay.declarations import Declarations, subject_of
from ..replay.outcomes import Verdict, answered
from ..replay.questions import CHOICES, WRITE_CHOICES, Question
from ..replay.verdicts import Verdicts
from ..replay.writes import write_id
from ..runs.edits import with_edit
from ..runs.errors import DebuggerError
from ..runs.flows import steering
from ..runs.plan import STEERING, Edit, Policy, ToolPolicy
from ..runs.run import Run, Span, Status
from ..store.journal import Journal
from ..store.writer import RunWriter
from ..wire.protocol import Enter, Exit, Json, Keep, Text
from .breakpoints import Breakpoints
from .stepping import Pace, Waiting

CALL_FAILED = "the call failed"
_EDITS_OF_AN_OUTCOME = ("result", "output", "state_after", "route")


class Controller:
    def __init__(
        self,
        journal: Journal,
        run: Run,
        send: Callable[[Json], None],
        *,
        pace: Pace,
        breakpoints: Breakpoints,
        policy: Policy,
        declarations: Declarations,
        clock: Callable[[], float],
    ) -> None:
        self.run = run
        self.pace: Pace | None = pace  # None once a pause is asked for
        self.stop: Waiting | None = None
        self.question: Question | None = None
        self.last_backup = ""  # says where the text of a replaced file has gone
        self.streams: dict[Span, list[str]] = {}
        self.ended_at: Span | None = None  # the span after which the pace wants no more of the run
        self.writer = RunWriter(journal, run, lambda: self._running_time)
        self._send, self._breakpoints, self._policy = send, breakpoints, policy
        self._declarations, self._clock = declarations, clock
        self._verdicts = Verdicts(journal, self.writer, declarations, policy)
        self._held: list[Waiting] = []
        # Failures to let through, since CrewAI retries them by itself.
        self._let_fail: set[tuple[int | None, str]] = set()
        self._working: set[Span] = set()
        self._running_time, self._last_tick = 0.0, clock()

    @property
    def in_flight(self) -> list[Span]:
        """The live calls that are under way, leaving out a tool that only waits for a span inside it."""
        blocked = {span for waiting in list(self._held) for span in waiting.span.ancestors()}
        return [span for span in list(self._working) if span not in blocked]

    def held(self, span: Span) -> Waiting | None:
        return next((waiting for waiting in list(self._held) if waiting.span is span), None)

    def receive(self, message: Enter | Exit | Text | Keep) -> None:
        self._tick()
        if message["type"] == "keep":
            self.writer.note(("kept", message["key"], value) for value in message["values"])
        elif message.get("past") and (message["type"] == "enter" or message["type"] == "exit"):
            self._take_past(message)
        elif message["type"] == "enter":
            span = self.writer.enter(message)
            self._verdicts.edits.arrive(span, message["info"].get("format_1"))
            self._held.append(Waiting(span, after=False))
            self._advance()
            if span.started is None:
                self.writer.save(span)
        elif message["type"] == "exit":
            self._exit(self.writer.span(message["id"]), message)
        elif message["type"] == "note":
            span = self.writer.span(message["id"])
            self.streams.pop(span, None)  # a retry starts its reply again
            span.add_note(message["text"])
        elif (span := self.writer.span(message["id"])) in self._working:
            self.streams.setdefault(span, []).append(message["text"])

    def end(self, status: Status, error: Json | None, log: str) -> None:
        self._verdicts.files.stand_ins.mend_files()
        if self.stop is None or self.in_flight:
            self._verdicts.files.note_contents(everything=True)
        self.writer.end(status, error, log)

    def resume(self, pace: Pace) -> None:
        self._tick()
        self.pace, stop = pace, self.stop
        if stop and not self.in_flight:
            self._verdicts.files.forget_edited()
        self.stop = self.question = None
        if stop and stop.reason == CALL_FAILED:
            self._retry(stop)
        elif stop:
            self._let_go(stop)
        self._advance()

    def pause(self) -> None:
        self._tick()
        self.pace = None
        self._advance()

    def accept_failure(self) -> None:
        """Let the failed call that the run has stopped at raise its error."""
        if self.stop and self.stop.reason == CALL_FAILED:
            self.stop.reason = ""
            self._let_fail.add(_failure(self.stop.span))

    def answer(self, choice: str, always: bool = False, for_good: bool = False) -> None:
        """Settle the question, and go on at the pace that it interrupted."""
        if (question := self.question) is None:
            raise DebuggerError("there is no question to answer.")
        if choice not in (choices := CHOICES.get(question.about, (choice,))):
            raise DebuggerError(f"the answer is one of: {', '.join(choices)}")
        span = question.span
        if question.about == "edit":
            self.set_edits(self._verdicts.edits.settle_stale(question, keep=choice == "keep"))
        elif question.about == "budget":
            self._policy.max_cost = self._policy.max_tokens = None
        elif question.about == "offline":
            self._policy.offline = False
        elif question.about == "tool":
            self._settle_write(question, choice, always, for_good)
        else:
            self._verdicts.answers[span] = choice
        pace = self.pace
        if pace:
            self.resume(pace)
        else:
            self.question = None

    def _settle_write(self, question: Question, choice: str, always: bool, for_good: bool) -> None:
        span, answer = question.span, cast(ToolPolicy, choice)
        if choice not in WRITE_CHOICES:
            effect = "reads" if choice == "pure" and question.table == "requests" else choice
            self._declarations.declare(question.table, question.subject, effect)
            return
        if for_good:
            self._declarations.declare("answers", subject_of(span), choice)
        if always:
            self._policy.answers[subject_of(span)] = answer
        if choice != "rerun":  # a later reload will come to this write again, since it has not been made
            self._policy.settled[span.detail.key] = answer
        self._verdicts.answers[span] = choice

    def set_edits(self, changed: tuple[Edit, ...]) -> None:
        self.writer.set_edits(changed)

    def can_edit(self, span: Span, what: str) -> bool:
        """Whether this run can still take the edit, or it takes a new one."""
        waiting = self.held(span)
        retryable = span.failed and span.kind == "model"
        return waiting is not None and (not waiting.after or what in _EDITS_OF_AN_OUTCOME or retryable)

    def edit(self, span: Span | None, edit: Edit) -> None:
        """Edit a span that is waiting, or pin an edit to a task that has not begun."""
        self._tick()
        self.set_edits(with_edit(self.run.plan.edits, edit))
        waiting = self.held(span) if span else None
        if span is None or waiting is None:
            return
        if waiting is self.stop:
            self.question = None
        if edit.what == "request":
            self._verdicts.edits.apply(span, edit)
            self.writer.save(span, keep_run=True)
            if waiting.after:
                waiting.reason = CALL_FAILED  # so it is tried again
        elif edit.what in STEERING:  # it goes with the next verdict
            span.edited, waiting.replaced = span.edited or waiting.after, waiting.after
            self.writer.save(span, keep_run=True)
        elif waiting.after:
            self._replace_outcome(waiting, edit)

    def _take_past(self, message: Enter | Exit) -> None:
        if message["type"] == "enter":
            self._verdicts.note_as_made(self.writer.enter(message))
        else:
            self._verdicts.leave(self.writer.span(message["id"]), message)

    def _exit(self, span: Span, message: Exit) -> None:
        first, was_live = span.exited is None, span in self._working
        self._verdicts.leave(span, message)
        self.streams.pop(span, None)
        self._working.discard(span)
        if self.pace and self.pace.ends_run(span):
            self.ended_at = span
        if self._policy.unattended:  # the child has gone on already
            return
        self._held.append(waiting := Waiting(span, after=True, seen=not first))
        if was_live and span.failed and span.kind == "model" and self._policy.watched:
            waiting.reason = "" if _failure(span) in self._let_fail else CALL_FAILED
        self._advance()

    def _advance(self) -> None:
        while self.stop is None and self._held:
            if self.pace is None:
                if step := next(
                    (each for each in self._held if not each.span.traits.frame or each.span.is_method), None
                ):
                    return self._stop_at(step)
                self._let_go(self._held[0])
                continue
            ready = None
            for waiting in self._held:
                if (judgement := self.pace.judge(waiting)) == "stop":
                    if not waiting.seen:
                        waiting.reason = waiting.reason or self._breakpoints.hit(waiting.span, waiting.after) or ""
                    return self._stop_at(waiting)
                if judgement == "go":
                    ready = ready or waiting
            if ready is None:
                return None
            self._let_go(ready)
        return None

    def _let_go(self, waiting: Waiting) -> None:
        """Send a waiting span its verdict, unless a breakpoint or a question stops the run there."""
        span = waiting.span
        verdict = None if waiting.after else self._verdicts.judge(span)
        if not waiting.seen and self.pace:
            waiting.seen = True
            is_old = self.pace.retraces(waiting)
            source = span.source if verdict is None else getattr(verdict, "source", "live")
            is_new_call = source == "live" and (_is_a_call(span) or (span.kind == "callback" and not is_old))
            if is_new_call or not is_old:
                waiting.reason = waiting.reason or self._breakpoints.hit(span, waiting.after) or ""
            if self.pace.stops_at_live_call and is_new_call and not waiting.after:
                waiting.reason = waiting.reason or "the first call that is not recorded"
            if waiting.reason:
                return self._stop_at(waiting)
        if isinstance(verdict, Question):
            self.question = verdict
            return self._stop_at(waiting)
        if verdict is None:
            self._reply(
                waiting, _handing_over(span.outcome) | _steered(span) if waiting.replaced else {"action": "accept"}
            )
        else:
            self._start(waiting, verdict)
        return None

    def _stop_at(self, waiting: Waiting) -> None:
        waiting.seen, self.stop = True, waiting
        self._verdicts.files.note_contents(everything=True)

    def _start(self, waiting: Waiting, verdict: Verdict) -> None:
        span = waiting.span
        if verdict.is_live and span.info.get("cached"):
            verdict = replace(verdict, source="cached")
        steered = _steered(span)
        span.edited = span.edited or bool(steered)
        message = _handing_over(verdict.outcome) if verdict.outcome else {"action": "go"}
        message |= {"redo": True} if verdict.redo else {}
        message |= {"request": span.request} if "asked" in span.info else steered
        if is_early := _may_go_before_it_is_noted(span, verdict):
            self._reply(waiting, message)
        self.last_backup = self._verdicts.carry_out(span, verdict) or self.last_backup
        if verdict.is_live and span.traits.served and not verdict.outcome:
            self._working.add(span)
        if not is_early:
            self._reply(waiting, message)

    def _retry(self, waiting: Waiting) -> None:
        span = waiting.span
        assert span.error
        span.add_note(f"tried again after: {span.error['message']}")
        waiting.after = False
        self._start(waiting, Verdict("live"))

    def _replace_outcome(self, waiting: Waiting, edit: Edit) -> None:
        span = waiting.span
        result = {"raw": edit.value} if edit.what == "output" else edit.value
        if span.info.get("writes"):
            span.info["write_id"] = write_id(span)  # it is still the write that it was
        span.detail.original = span.detail.original or span.detail.outcome
        span.detail.origin, span.edited = self.run.id, True
        if span.source == "skipped" or span.failed:
            span.source = "given"
        self.writer.set_outcome(span, answered(result))
        self._verdicts.note_override(span)
        self.writer.save(span, keep_run=True)
        waiting.reason, waiting.replaced = "", True

    def _reply(self, waiting: Waiting, verdict: Json) -> None:
        self._held.remove(waiting)
        self._send({"type": "verdict", "id": self.writer.wire_id(waiting.span), **verdict})
        if self.pace and not waiting.replaced:
            self.pace.passed(waiting)

    def _tick(self) -> None:
        """Advance the run's clock, which stands still while the run is paused."""
        now = self._clock()
        if self.stop is None or self.in_flight:
            self._running_time += now - self._last_tick
        self._last_tick = now


def _handing_over(outcome: Json) -> Json:
    observed = {"observed": outcome["observed"]} if "observed" in outcome else {}
    if outcome["error"]:
        return {"action": "raise", "error": outcome["error"], **observed}
    return {"action": "use", "result": outcome["result"], **observed}


def _may_go_before_it_is_noted(span: Span, verdict: Verdict) -> bool:
    """A task does nothing by itself. Nor does a served read that puts no file back, whose result is stored."""
    if verdict.source != "reused" or not verdict.outcome:
        return span.kind == "task"
    has_effects = verdict.redo or "writes" in verdict.info or "wrote" in verdict.outcome.get("observed", ())
    return span.kind in ("model", "tool") and not has_effects


def _steered(span: Span) -> Json:
    return {"request": edits} if span.is_method and (edits := steering(span)) else {}


def _is_a_call(span: Span) -> bool:
    """Whether the span counts as a call. Files and stored state don't, since an unchanged replay may touch them too."""
    return span.traits.served and not (span.traits.quiet and span.traits.local)


def _failure(call: Span) -> tuple[int | None, str]:
    assert call.error
    return call.parent_id, call.error["type"]
