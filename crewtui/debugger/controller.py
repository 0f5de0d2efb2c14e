"""One live run: which of its waiting spans go ahead, and where it stops.

It has no threads and no process. Messages and commands come in one at a time, and verdicts go out through `send`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..wire.messages import EFFECTS, Json
from . import edits
from .breakpoints import Breakpoints
from .errors import DebuggerError
from .history import History
from .journal import Journal
from .plan import Edit, Policy
from .recorder import Recorder
from .run import FRAMES, Run, Span
from .stepping import Boundary, Pace
from .tool_effects import ToolEffects
from .verdicts import CHOICES, Question, Verdict, Verdicts, answered

CALL_FAILED = "the call failed"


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
        effects: ToolEffects,
        env_stamp: str,
        clock: Callable[[], float],
    ) -> None:
        self.run = run
        self.pace: Pace | None = pace  # None once a pause is asked for
        self.stop: Boundary | None = None
        self.question: Question | None = None
        self.last_backup = ""  # says where the text of a replaced file has gone
        self.streams: dict[Span, list[str]] = {}
        self._journal, self._send, self._breakpoints, self._policy = journal, send, breakpoints, policy
        self._effects, self._env_stamp, self._clock = effects, env_stamp, clock
        self._recorder = Recorder(journal, run, lambda: self._running_time)
        self._history = History(journal, run, effects, env_stamp)
        self._verdicts = Verdicts(journal, run, self._recorder, self._history, effects, policy)
        self._held: list[Boundary] = []
        self._let_fail: set[tuple[int | None, str]] = set()  # CrewAI tries such a call again by itself
        self._working: set[Span] = set()
        self._running_time, self._last_tick = 0.0, clock()

    @property
    def in_flight(self) -> list[Span]:
        """The live calls that are under way, leaving out a tool that only waits for a span inside it."""
        waiting = {span for boundary in list(self._held) for span in boundary.span.ancestors()}
        return [span for span in list(self._working) if span not in waiting]

    def held(self, span: Span) -> Boundary | None:
        return next((boundary for boundary in list(self._held) if boundary.span is span), None)

    def receive(self, message: Json) -> None:
        self._tick()
        if message["type"] == "enter":
            span = self._recorder.enter(message)
            self._verdicts.arrive(span)
            self._held.append(Boundary(span, after=False))
            self._advance()
            if span.started is None:
                self._journal.save(span)
            return
        span = self._recorder.span(message["id"])
        if message["type"] == "exit":
            self._exit(span, message)
            self._advance()
        elif message["type"] == "chunk":
            if span in self._working:
                self.streams.setdefault(span, []).append(message["text"])
        elif message["type"] == "note":
            self.streams.pop(span, None)  # a retry starts its reply again
            _note(span, message["text"])

    def resume(self, pace: Pace) -> None:
        self._tick()
        self.pace, stop = pace, self.stop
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

    def answer(self, choice: str, always: bool = False) -> None:
        """Settle the question, and go on at the pace that it interrupted."""
        if (question := self.question) is None:
            raise DebuggerError("there is no question to answer.")
        if choice not in (choices := CHOICES.get(question.about, (choice,))):
            raise DebuggerError(f"the answer is one of: {', '.join(choices)}")
        span = question.span
        if question.about == "edit":
            self.set_edits(self._verdicts.settle_stale(question, keep=choice == "keep"))
        elif question.about == "budget":
            self._policy.max_cost = self._policy.max_tokens = None
        elif question.about == "offline":
            self._policy.offline = False
        elif question.about == "tool" and choice not in ("reuse", "rerun"):
            self._effects.declare(span.name, choice)
        elif question.about == "tool" and always:
            self._policy.answers[span.name] = "reuse" if choice == "reuse" else "rerun"
        else:
            self._verdicts.answers[span] = choice
        pace = self.pace
        if pace:
            self.resume(pace)
        else:
            self.question = None

    def set_edits(self, changed: tuple[Edit, ...]) -> None:
        self.run.plan = replace(self.run.plan, edits=changed)
        self._journal.save_plan(self.run)

    def can_edit(self, span: Span, what: str) -> bool:
        """Whether this run can still take the edit, or it takes a new one."""
        boundary = self.held(span)
        retryable = span.failed and span.kind == "model"
        return boundary is not None and (not boundary.after or what in ("result", "output") or retryable)

    def edit(self, span: Span | None, edit: Edit) -> None:
        """Edit a span that is waiting, or pin an edit to a task that has not begun."""
        self._tick()
        self.set_edits(edits.with_edit(self.run.plan.edits, edit))
        boundary = self.held(span) if span else None
        if span is None or boundary is None:
            return
        if boundary is self.stop:
            self.question = None
        if edit.what == "request":
            self._verdicts.apply(span, edit)
            self._journal.save(span, happened=True)
            if boundary.after:
                boundary.reason = CALL_FAILED  # so it is tried again
        elif boundary.after:
            self._replace_outcome(boundary, edit)

    def _exit(self, span: Span, message: Json) -> None:
        first = span.exited is None
        if not message.get("same"):
            self._recorder.set_outcome(span, message)
        self._recorder.exit(span)
        self.streams.pop(span, None)
        was_live = span in self._working
        self._working.discard(span)
        if was_live and span.failed and span.kind == "tool":
            span.info["env"] = self._env_stamp
        if was_live and span.kind == "model" and not span.failed:
            self._verdicts.count(span)
        if first and span.source == "live" and span.kind in ("task", "delegation"):
            calls = [each for each in span.descendants() if each.kind in ("model", "tool")]
            if (sources := {call.source for call in calls}) >= {"reused"} and "live" not in sources:
                span.source = "reused"
        self._journal.save(span, happened=span.kind == "task" or span.failed)
        self._held.append(boundary := Boundary(span, after=True, seen=not first))
        if was_live and span.failed and span.kind == "model" and self._policy.watched:
            boundary.reason = "" if _failure(span) in self._let_fail else CALL_FAILED

    def _advance(self) -> None:
        while self.stop is None and self._held:
            if self.pace is None:
                waiting = [boundary for boundary in self._held if boundary.span.kind not in FRAMES]
                if waiting:
                    return self._stop_at(waiting[0])
                self._let_go(self._held[0])
                continue
            judged = [(self.pace.judge(boundary), boundary) for boundary in self._held]
            for judgement, boundary in judged:
                if judgement == "stop":
                    if not boundary.seen:
                        boundary.reason = boundary.reason or self._breakpoints.hit(boundary.span, boundary.after) or ""
                    return self._stop_at(boundary)
            ready = next((boundary for judgement, boundary in judged if judgement == "go"), None)
            if ready is None:
                return None
            self._let_go(ready)
        return None

    def _let_go(self, boundary: Boundary) -> None:
        """Send a boundary its verdict, unless a breakpoint or a question stops the run there."""
        span = boundary.span
        verdict = None if boundary.after else self._verdicts.judge(span)
        if not boundary.seen and self.pace:
            boundary.seen = True
            source = span.source if verdict is None else getattr(verdict, "source", "live")
            served = source != "live" or span.kind not in EFFECTS
            if not (served and self.pace.retraces(boundary)):
                boundary.reason = boundary.reason or self._breakpoints.hit(span, boundary.after) or ""
            if self.pace.stops_at_live_call and not served and not boundary.after:
                boundary.reason = boundary.reason or "the first call that is not recorded"
            if boundary.reason:
                return self._stop_at(boundary)
        if isinstance(verdict, Question):
            self.question = verdict
            return self._stop_at(boundary)
        if verdict is None:
            self._reply(boundary, _handing_over(span.outcome) if boundary.replaced else {"action": "accept"})
        else:
            self._start(boundary, verdict)
        return None

    def _stop_at(self, boundary: Boundary) -> None:
        boundary.seen, self.stop = True, boundary

    def _start(self, boundary: Boundary, verdict: Verdict) -> None:
        span = boundary.span
        self._recorder.start(span)
        span.source = "cached" if verdict.is_live and span.info.get("cached") else verdict.source
        span.edited = span.edited or verdict.source == "given"
        if verdict.edit:
            span.detail.origin = verdict.edit.run
        elif verdict.record and not verdict.is_live:
            span.detail.origin = verdict.record.detail.origin
            if "env" in verdict.record.info:
                span.info["env"] = self._env_stamp
        backup = self._verdicts.prepare_file(span, verdict)
        self.last_backup = backup or self.last_backup
        for note in filter(None, [verdict.note, backup]):
            _note(span, note)
        if span.kind == "tool":
            self._history.note(span, verdict.record)
        if verdict.outcome:
            self._recorder.set_outcome(span, verdict.outcome)
        elif span.kind in EFFECTS and span.source == "live":
            self._working.add(span)
        # Only a live call, or a person's answer, must be on disk before it is sent.
        if span.source == "live" or span.kind not in EFFECTS:
            self._journal.save(span, happened=span.kind in EFFECTS)
        else:
            self._journal.save_with_next(span)
        message = _handing_over(verdict.outcome) if verdict.outcome else {"action": "go"}
        self._reply(boundary, message | ({"request": span.request} if "asked" in span.info else {}))

    def _retry(self, boundary: Boundary) -> None:
        span = boundary.span
        assert span.error
        _note(span, f"tried again after: {span.error['message']}")
        boundary.after = False
        self._start(boundary, Verdict("live"))

    def _replace_outcome(self, boundary: Boundary, edit: Edit) -> None:
        span = boundary.span
        result = {"raw": edit.value} if edit.what == "output" else edit.value
        span.detail.original = span.detail.original or span.detail.outcome
        span.detail.origin, span.edited = self.run.id, True
        if span.source == "skipped" or span.failed:
            span.source = "given"
        self._recorder.set_outcome(span, answered(result))
        if span.kind == "tool":
            self._history.note_write(span)
        self._journal.save(span, happened=True)
        boundary.reason, boundary.replaced = "", True

    def _reply(self, boundary: Boundary, verdict: Json) -> None:
        self._held.remove(boundary)
        if not (boundary.after and self._policy.unattended):
            self._send({"type": "verdict", "id": self._recorder.wire_id(boundary.span), **verdict})
        if self.pace and not boundary.replaced:
            self.pace.passed(boundary)

    def _tick(self) -> None:
        """Time counts only while the run is doing something."""
        now = self._clock()
        if self.stop is None or self.in_flight:
            self._running_time += now - self._last_tick
        self._last_tick = now


def _handing_over(outcome: Json) -> Json:
    if outcome["error"]:
        return {"action": "raise", "error": outcome["error"]}
    return {"action": "use", "result": outcome["result"]}


def _failure(call: Span) -> tuple[int | None, str]:
    assert call.error
    return call.parent_id, call.error["type"]


def _note(span: Span, text: str) -> None:
    span.info.setdefault("notes", []).append(text)
