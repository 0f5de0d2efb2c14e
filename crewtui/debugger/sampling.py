"""Trying one task several times, each in a run of its own, with everything before it reused."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..replay.questions import Question
from ..runs.errors import DebuggerError
from ..runs.plan import Policy, Sample, ToolPolicy
from ..runs.run import Run, Span, TaskEntry
from ..store.journal import Journal
from .batch import Batch, Job
from .expressions import Expression
from .forks import cut_at, replay_plan
from .recordings import bring_in
from .stepping import UntilTaskEnds

MAX_SAMPLES = 50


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
        if self._expectation:
            self._expectation.refuse_bare_value()
        self._journal, self._policy = journal, Policy(tools=tools)
        self._batch = Batch(journal, self._policy)
        cut = cut_at(base, task, task.span)
        self._kept_tasks = sorted(cut.kept_tasks)
        self._base = bring_in(base, journal, None)
        # Keep edits to the task's prompts. Drop a skip or a supplied result, or the model would never be asked.
        edits = [edit for edit in self._base.plan.edits if edit.what == "request" or not task.is_named_by(edit.task)]
        self._plan = replace(replay_plan(self._base), cut=cut, edits=tuple(edits))

    def results(self) -> Iterator[Attempt]:
        """Take the samples that are not done, and yield each as it ends."""
        with self._batch as batch:
            attempts = {batch.add(self._job(attempt)): attempt for attempt in self.attempts if not attempt.done}
            for job in batch.ended():
                self._collect(attempts[job], job)
                yield attempts[job]

    def again(self, tools: ToolPolicy) -> Sampling:
        """Retry the samples that stopped to ask about a tool, reusing the calls that they had made."""
        retry = copy.copy(self)
        retry.attempts = [Attempt(each.model, each.run) if each.question else each for each in self.attempts]
        retry._batch = Batch(self._journal, replace(self._policy, tools=tools))
        return retry

    def cancel(self) -> None:
        """Any thread may call this."""
        self._batch.cancel()

    def _job(self, attempt: Attempt) -> Job:
        plan = replace(self._plan, sample=Sample(self.task.place, attempt.model, self._kept_tasks))
        if attempt.run:
            plan = replace(plan, base=attempt.run.id, cut=None)
        return Job(plan, attempt.run or self._base, UntilTaskEnds(self.task.place))

    def _collect(self, attempt: Attempt, job: Job) -> None:
        attempt.question, attempt.run, attempt.problem = job.question, job.run, job.problem
        tasks = job.run.tasks if job.run else []
        attempt.span = next((task.span for task in tasks if task.place == self.task.place), None)
        if attempt.span is None:
            attempt.problem = attempt.problem or f"{self.task.label} is no longer in the crew"
        elif not attempt.problem:
            attempt.raw = attempt.span.result["raw"]
        if self._expectation:
            try:
                attempt.passed = attempt.raw is not None and self._expectation.holds({"result": attempt.raw})
            except DebuggerError as failure:
                attempt.passed, attempt.problem = False, str(failure)
        attempt.done = True
