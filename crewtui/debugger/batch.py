"""Many runs at once, each in a process of its own. Samples, suites and bisections are all batches.

No run of a batch changes the project's files, and none makes a write without being told to.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from ..launch.warm_children import WarmChildren
from ..replay.questions import Question, check_write_choice
from ..runs.errors import DebuggerError
from ..runs.plan import Plan, Policy
from ..runs.run import Run, Span
from ..runs.span_text import error_text
from ..store.journal import Journal
from ..system import LONGEST_WAIT
from .breakpoints import Breakpoints
from .call_limits import CallLimits, LimitedPace
from .controller import Controller
from .runner import Runner
from .state import State
from .stepping import Pace

AT_ONCE = 8  # each is a process of about 200 MB
MOST_AT_ONCE = 64


@dataclass(eq=False)
class Job:
    plan: Plan  # with `sample` or `batch` set
    base: Run | None = None  # the run that `plan.base` names
    pace: Pace = field(default_factory=Pace)  # it may end the run early, but not pause it
    answer: Callable[[Question], str | None] = lambda question: None  # with None, the run stops there
    state: State | None = None  # once it has ended, or has stopped at a question

    @property
    def run(self) -> Run | None:
        return self.state.run if self.state else None

    @property
    def question(self) -> Question | None:
        return self.state.question if self.state else None

    @property
    def problem(self) -> str:
        """Why it did not get to its end, if it didn't."""
        if question := self.question:
            return f"{question.span.label}: {question.text}"
        return error_text(self.state.error) if self.state and self.state.error else ""


class Batch:
    """One thread adds jobs and takes them back, inside a `with`. Any thread may call `cancel`.

    The policy's budget is for all the runs together, and so is a crew's `max_rpm`.
    """

    def __init__(self, journal: Journal, policy: Policy, at_once: int = AT_ONCE) -> None:
        if not 0 < at_once <= MOST_AT_ONCE:
            raise DebuggerError(f"--jobs is from 1 to {MOST_AT_ONCE}, not {at_once}.")
        check_write_choice(policy.tools)
        self.cancelled = False
        self.limits = CallLimits(policy, time.monotonic)
        self._journal, self._at_once = journal, at_once
        self._policy = replace(policy, watched=False, unattended=True, sandboxed=True, max_cost=None, max_tokens=None)
        self._waiting: deque[Job] = deque()
        self._running: dict[Job, Runner] = {}
        self._children: dict[tuple[str, str], WarmChildren] = {}  # by program, since each may have its own .env
        self._wake = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def add(self, job: Job, first: bool = False) -> Job:
        assert job.plan.is_batch
        self._waiting.insert(0 if first else len(self._waiting), job)
        return job

    def ended(self) -> Iterator[Job]:
        """Run the jobs, and yield each as it ends, until none is left or the batch is cancelled.

        Jobs may be added on the way. If the caller leaves the loop early, its next call goes on with the rest.
        """
        while self._waiting or self._running:
            self._wake.clear()
            if self.cancelled:
                return
            while self._waiting and len(self._running) < self._at_once:
                self._start(self._waiting.popleft())
            if job := next((job for job in self._running if self._attend(job)), None):
                self._stop(job)
                yield job
            else:
                waits = [self.limits.seconds_to_next_turn(), LONGEST_WAIT]
                self._wake.wait(min((wait for wait in waits if wait is not None), default=None))

    def run(self, jobs: Iterable[Job]) -> list[Job]:
        """Run these jobs to their ends, and return them in order. After `cancel`, some have no `state`."""
        added = [self.add(job) for job in jobs]
        deque(self.ended(), maxlen=0)
        return added

    def cancel(self) -> None:
        self.cancelled = True
        self._wake.set()

    def close(self) -> None:
        for job in list(self._running):
            self._stop(job)
        while self._children:
            self._children.popitem()[1].close()

    def _start(self, job: Job) -> None:
        policy = replace(self._policy, answers={}, settled={})
        target = job.plan.target
        children = self._children.setdefault((target.folder, target.path), WarmChildren(policy.offline))
        runner = Runner(self._journal, target, policy, Breakpoints(None), time.monotonic, children)
        runner.listeners.append((self._on_state, lambda text: None))
        self._running[job] = runner
        runner.launch(job.plan, job.base, LimitedPace(job.pace, self.limits))

    def _stop(self, job: Job) -> None:
        runner = self._running.pop(job)
        runner.close()
        self.limits.settle(runner.state.run)

    def _on_state(self, state: State) -> None:
        if state.stop or state.settled or state.wants_terminal or self.limits.has_budget:
            self._wake.set()

    def _attend(self, job: Job) -> bool:
        """Give a run what it is waiting for. True once it is over."""
        runner = self._running[job]
        if (state := runner.state).wants_terminal:
            runner.lend_terminal(None)
            return False
        if state.question and (choice := job.answer(state.question)) is not None:
            _if_live(runner, lambda controller: controller.answer(choice))
            return False
        if state.live and state.stop and not state.question:
            if not (spent := self._admit(runner, state.stop.span)):
                return False
            state = state._replace(question=Question("budget", state.stop.span, spent))
        if state.settled:
            job.state = state
        return state.settled

    def _admit(self, runner: Runner, call: Span) -> str:
        """Let a live call go ahead if it is its turn. Returns why it never may, if the budget is spent."""
        if call.kind == "model" and (spent := self.limits.exhausted()):
            return spent
        if call.kind != "model" or self.limits.admit(call, self._is_held_up):
            _if_live(runner, lambda controller: controller.resume(controller.pace or Pace()))
        return ""

    def _is_held_up(self, call: Span) -> bool:
        """A custom LLM's call has steps inside it, which wait while its run is stopped at another model call."""
        states = (runner.state for runner in self._running.values())
        stopped = (
            state for state in states if state.run is call.run and state.stop and state.stop.span.kind == "model"
        )
        return any(call not in state.in_flight for state in stopped) and call.exited is None


def _if_live(runner: Runner, command: Callable[[Controller], None]) -> None:
    """The run's process may have died since it asked."""
    with runner.lock:
        if runner.controller:
            with runner.controlling() as controller:
                command(controller)
