"""Trying one task several times, each in a run of its own, with everything before it reused."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..replay.questions import Question
from ..runs.errors import DebuggerError
from ..runs.plan import Policy, Sample, ToolPolicy
from ..runs.run import Run, Span, TaskEntry
from ..runs.span_text import error_text
from ..store.journal import Journal
from .breakpoints import Breakpoints
from .expressions import Expression
from .forks import cut_at, replay_plan
from .recordings import bring_in
from .runner import Runner
from .state import State
from .stepping import UntilTaskEnds

MAX_SAMPLES = 50
AT_ONCE = 8  # each is a process of about 200 MB


@dataclass(eq=False)
class Attempt:
    model: str | None  # None for the crew's own
    run: Run | None = None  # once it has ended. If it is tried again, that replays this run
    done: bool = False
    raw: str | None = None
    passed: bool | None = None  # None with nothing to expect
    problem: str = ""
    question: Question | None = None
    span: Span | None = None

    @property
    def model_name(self) -> str | None:
        calls = (span.name for span in self.span.descendants() if span.kind == "model") if self.span else iter(())
        return self.model or next(calls, None)


class Sampling:
    """Call `advance` until it returns True."""

    def __init__(
        self,
        journal: Journal,
        base: Run,
        task: TaskEntry,
        count: int,
        models: Sequence[str] = (),
        expect: str | None = None,
        tools: ToolPolicy | None = None,
    ) -> None:
        chosen: list[str | None] = [*models] or [None]
        self.attempts = [Attempt(model) for model in chosen for _ in range(min(count, MAX_SAMPLES + 1))]
        if not 0 < len(self.attempts) <= MAX_SAMPLES:
            raise DebuggerError(f"take from 1 to {MAX_SAMPLES} samples at a time.")
        self.task = task
        self._expectation = Expression(expect, ["result"]) if expect else None
        self._journal, self._tools = journal, tools
        self._running: dict[Attempt, Runner] = {}
        cut = cut_at(base, task, task.span)
        self._kept_tasks = sorted(cut.kept_tasks)
        self._base = bring_in(base, journal, None)
        # Keep edits to the task's prompts. Drop a skip or a supplied result, or the model would never be asked.
        edits = [edit for edit in self._base.plan.edits if edit.what == "request" or not task.is_named_by(edit.task)]
        self._plan = replace(replay_plan(self._base), cut=cut, edits=tuple(edits))

    def advance(self) -> bool:
        """Collect the samples that have ended and start those that wait. True once all are done."""
        for attempt, runner in list(self._running.items()):
            if (state := runner.state).wants_terminal:
                runner.lend_terminal(None)
            elif state.settled:
                self._running.pop(attempt).close()
                self._collect(attempt, state)
        waiting = [attempt for attempt in self.attempts if not attempt.done and attempt not in self._running]
        for attempt in waiting[: AT_ONCE - len(self._running)]:
            self._start(attempt)
        return all(attempt.done for attempt in self.attempts)

    def again(self, tools: ToolPolicy) -> Sampling:
        """Retry the samples that stopped to ask about a tool, reusing the calls that they had made."""
        self._tools = tools
        for index, attempt in enumerate(self.attempts):
            if attempt.question:
                self.attempts[index] = Attempt(attempt.model, attempt.run)
        return self

    def close(self) -> None:
        for runner in self._running.values():
            runner.close()

    def _start(self, attempt: Attempt) -> None:
        plan = replace(self._plan, sample=Sample(self.task.place, attempt.model, self._kept_tasks))
        if attempt.run:
            plan = replace(plan, base=attempt.run.id, cut=None)
        policy = Policy(tools=self._tools, unattended=True)
        runner = Runner(self._journal, plan.target, policy, Breakpoints(None), time.monotonic)
        runner.launch(plan, attempt.run or self._base, UntilTaskEnds(self.task.place))
        self._running[attempt] = runner

    def _collect(self, attempt: Attempt, state: State) -> None:
        attempt.question, attempt.run, error = state.question, state.run, state.error
        tasks = state.run.tasks if state.run else []
        attempt.span = next((task.span for task in tasks if task.place == self.task.place), None)
        if attempt.question:
            attempt.problem = f"{attempt.question.span.label}: {attempt.question.text}"
        elif error or attempt.span is None:
            attempt.problem = error_text(error) if error else f"{self.task.label} is no longer in the crew"
        else:
            attempt.raw = attempt.span.result["raw"]
        if self._expectation:
            try:
                attempt.passed = attempt.raw is not None and self._expectation.holds({"result": attempt.raw})
            except DebuggerError as failure:
                attempt.passed, attempt.problem = False, str(failure)
        attempt.done = True
