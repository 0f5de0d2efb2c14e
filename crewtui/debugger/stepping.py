"""Paces, which say how far a run may go. For each waiting span, a pace stops there, lets it go or holds it back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from ..runs.run import Run, Span

Judgement = Literal["stop", "go", "hold"]


@dataclass(eq=False)
class Waiting:
    """A span waiting for its verdict, before it runs or after."""

    span: Span
    after: bool
    reason: str = ""  # why the run stopped here, if a step's end is not the reason
    seen: bool = False  # it has had its chance to stop the run
    replaced: bool = False  # its result was edited here; the child takes the new one, and exits again

    @property
    def moment(self) -> int:
        return self.span.exited if self.after and self.span.exited is not None else self.span.entered

    def __str__(self) -> str:
        return f"{'after' if self.after else 'before'} {self.span.label}"


class Pace:
    """Go on until a breakpoint."""

    def judge(self, waiting: Waiting) -> Judgement:
        return "go"

    def passed(self, waiting: Waiting) -> None:
        """Called for each waiting span that is let go."""

    def retraces(self, waiting: Waiting) -> bool:
        """Whether the base run had already passed this point. If so, a served span doesn't stop at breakpoints."""
        return False

    def ends_run(self, span: Span) -> bool:
        """Whether the run is over, now that this span has exited."""
        return False

    stops_at_live_call = False


@dataclass
class UntilTaskEnds(Pace):
    """For a sample, which needs nothing after the task that it tries."""

    place: str

    def ends_run(self, span: Span) -> bool:
        return span.kind == "task" and span.detail.place == self.place


@dataclass
class Step(Pace):
    """Only the branch under `level` moves. When that span ends, the step carries on in its parent."""

    level: Span | None = None
    stop_at_child: bool = True
    stop_at_exit: bool = False
    by_method: bool = False  # a Flow's methods are steps too. Without it, steps look through them as through crews

    @classmethod
    def next(cls, at: Waiting) -> Step:
        """From a task it goes to the next task, and from a method to the next method."""
        by_method = at.span.is_method
        if at.after or _is_looked_through(at.span, by_method):
            return cls(_level_of(at.span, by_method), by_method=by_method)
        return cls(at.span, stop_at_child=False, by_method=by_method)

    @classmethod
    def into(cls, at: Waiting) -> Step:
        level = _level_of(at.span, True) if at.after or _is_looked_through(at.span, True) else at.span
        return cls(level, stop_at_exit=True, by_method=True)

    @classmethod
    def out(cls, at: Waiting) -> Step:
        return cls(_level_of(at.span, True), stop_at_child=False, stop_at_exit=True, by_method=True)

    def judge(self, waiting: Waiting) -> Judgement:
        span = waiting.span
        if span is self.level:
            return "stop" if waiting.after and self.stop_at_exit else "go"
        if self.level and self.level not in span.ancestors():
            # On older CrewAI, methods share one thread, so holding a call in one that has begun would block them all.
            return "go" if self.level.is_method and self.level.exited is None and not span.is_method else "hold"
        # A question for a person stops the run by itself.
        steppable = (span.is_step and span.kind != "human") or (self.by_method and span.is_method)
        is_child = self.stop_at_child and _level_of(span, self.by_method) is self.level
        return "stop" if steppable and is_child and not waiting.after else "go"

    def passed(self, waiting: Waiting) -> None:
        if waiting.after and waiting.span is self.level:
            self.level, self.stop_at_child = _level_of(waiting.span, self.by_method), True


class Retrace(Pace):
    """Replay a base run: to a place in it, to the first live call, or to the end."""

    def __init__(self, base: Run, goal: Waiting | None = None, stops_at_live_call: bool = False) -> None:
        self.stops_at_live_call = stops_at_live_call
        self._goal = (goal.span.detail.place, goal.after) if goal else None
        self._branch: Span | None = None  # the innermost open span on the way to the goal
        self._beyond: set[str] = set()  # places that had not been let go when the base run stood at the goal
        if goal:
            last = goal.span.task.span if goal.span.task else goal.span
            later = (task for task in base.tasks if task.span is None or (last and task.span.id > last.id))
            self._beyond = {task.place for task in later if not (task.span and goal.span in task.span.ancestors())}
            self._beyond |= {span.detail.place for span in base.spans if span.started is None}
        rerun = (span for span in base.spans if not span.traits.served)
        self._done = {span.detail.key for span in rerun if span.exited is not None and not span.failed}

    def judge(self, waiting: Waiting) -> Judgement:
        span = waiting.span
        if (span.detail.place, waiting.after) == self._goal:
            return "stop"
        if waiting.after:  # if it was on the way, the goal never came up inside it
            return "stop" if span is self._branch else "go"
        if span.detail.place not in self._beyond or self._leads_to_goal(span):
            return "go"
        if self._branch is None:  # the goal's task is gone, or has moved down
            return "stop" if span.kind == "task" else "go"
        return "go" if self._branch in span.ancestors() else "hold"

    def passed(self, waiting: Waiting) -> None:
        if not waiting.after and self._leads_to_goal(waiting.span):
            self._branch = waiting.span

    def _leads_to_goal(self, span: Span) -> bool:
        return (
            self._goal is not None and not span.traits.frame and f"{self._goal[0]}/".startswith(f"{span.detail.place}/")
        )

    def retraces(self, waiting: Waiting) -> bool:
        span = waiting.span
        return span.traits.served or span.detail.key in self._done


def _level_of(span: Span, by_method: bool) -> Span | None:
    return next((ancestor for ancestor in span.ancestors() if not _is_looked_through(ancestor, by_method)), None)


def _is_looked_through(span: Span, by_method: bool) -> bool:
    return span.traits.frame and not (by_method and span.is_method)
