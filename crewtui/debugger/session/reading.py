"""What a session is made of, and all that can be read from it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ...launch.targets import entry_file
from ...launch.warm_children import WarmChildren
from ...replay.questions import Question
from ...runs.errors import DebuggerError
from ...runs.plan import Policy, Target
from ...runs.run import Run, TaskEntry
from ...store.journal import Journal, RunSummary
from ...wire.protocol import Json
from ...wire.secrets import Secrets
from ..breakpoints import Breakpoints
from ..field_edits import FieldEdits
from ..runner import Runner
from ..state import State, Stop

if TYPE_CHECKING:
    pass

TaskReference = TaskEntry | str | int


class Reading:
    def __init__(
        self,
        journal: Journal,
        target: Target,
        policy: Policy,
        clock: Callable[[], float] = time.monotonic,
        breakpoints: Breakpoints | None = None,
    ) -> None:
        saved_in = journal.folder if policy.watched else None
        self.breakpoints = breakpoints if breakpoints is not None else Breakpoints.of_target(target, saved_in)
        self.journal, self.policy = journal, policy  # for the rest of the debugger
        self.field_edits = FieldEdits(self.without_secrets)
        self.program_log: Callable[[], str] = str  # what a watched program has printed
        self._children = WarmChildren(policy.offline) if policy.keeps_warm else None
        self._runner = Runner(journal, target, policy, self.breakpoints, clock, self._children)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self, interrupted: bool = False) -> None:
        """Stop the crew. What it has done stays in the journal, and a replay goes on from there."""
        self._runner.close(interrupted)
        if self._children:
            self._children.close()

    @property
    def state(self) -> State:
        return self._runner.state

    @property
    def status(self) -> str:
        return self.state.status

    @property
    def target(self) -> Target:
        return self.state.target

    @property
    def run(self) -> Run | None:
        return self.state.run

    @property
    def stop(self) -> Stop | None:
        return self.state.stop

    @property
    def question(self) -> Question | None:
        return self.state.question

    @property
    def refusal(self) -> Json | None:
        return self.state.refusal

    @property
    def call_failed(self) -> bool:
        return self.state.call_failed

    @property
    def log(self) -> str:
        """What the program has printed so far."""
        is_in_service = self.run is None or self.run.imported
        return self.state.read_log() or (self.program_log() if is_in_service else "")

    def subscribe(
        self, on_state: Callable[[State], object], on_log: Callable[[str], object] = lambda text: None
    ) -> Callable[[], None]:
        """Be told of each new state, and of each text that the program prints. Returns a function that stops this.

        Both are called on the session's threads, and the run waits for them. They must not call the session.
        """
        self._runner.listeners.append(listener := (on_state, on_log))
        return lambda: self._runner.listeners.remove(listener)

    def wait(self, timeout: float | None = None, tty: str | None = None) -> Self:
        """Until the run is paused with no call in flight, or has ended. A `breakpoint()` on the way gets `tty`."""
        while self._runner.wait_for(lambda state: state.settled or state.wants_terminal, timeout):
            if not self.state.wants_terminal:
                return self
            self.lend_terminal(tty)
        raise TimeoutError(f"the session is still {self.status}")

    def wait_until_loaded(self, timeout: float | None) -> None:
        """Until the crew has loaded or has been refused, or for this long."""
        self._runner.wait_for(lambda state: state.has_loaded or state.settled or state.wants_terminal, timeout)

    def lend_terminal(self, tty: str | None) -> None:
        """Give pdb this terminal, and wait until it is given back. With None, the `breakpoint()` is passed over."""
        self._runner.lend_terminal(tty)

    def runs(self, find: str = "", limit: int = -1) -> list[RunSummary]:
        return self.journal.listed(find, limit)

    def load_run(self, run_id: int) -> Run:
        return self.journal.load(run_id)

    def parent_run(self) -> Run:
        if (base := self._the_run().plan.base) is None:
            raise DebuggerError("This run replays no other, so there is nothing to compare it with.")
        return self.load_run(base)

    def entry_file(self) -> Path | None:
        """The file in which the target is defined, if it is on this machine."""
        return entry_file(self.target)

    def changed_sources(self) -> list[Path]:
        """The program's files that have been saved since it was started."""
        with self._runner.lock:
            execution = self._runner.next or self._runner.current
        return execution.sources.changed() if execution else []

    def without_secrets(self, text: str) -> str:
        with self._runner.lock:
            current = self._runner.current
            return (current.connection.child.secrets if current else Secrets(os.environ)).scrub_for_good(text)

    def look(self, direction: int) -> Self:
        """Move one step through the run's history, back for -1. Nothing is run."""
        self._runner.look(self._the_run(), direction)
        return self

    def look_at_present(self) -> Self:
        self._runner.look(self.run, 0)
        return self

    def _the_run(self) -> Run:
        if (run := self.run) is None:
            raise DebuggerError("the crew has not loaded.")
        return run

    def _task(self, task: TaskReference) -> TaskEntry:
        return task if isinstance(task, TaskEntry) else self._the_run().find_task(task)

    def _paused_at(self) -> Stop:
        if (stop := self.stop) is None:
            raise DebuggerError("the run is not paused.")
        return stop
