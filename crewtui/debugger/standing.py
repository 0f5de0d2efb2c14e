"""Where a session stands, and the moment of its run that is in view. Nothing here moves or changes a run."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

from ..replay.questions import Question
from ..runs.errors import DebuggerError
from ..runs.hashing import hashed
from ..runs.plan import Policy, Target
from ..runs.run import Run, Span, TaskEntry
from ..store.journal import Journal
from ..wire.protocol import Json
from .breakpoints import Breakpoints
from .controller import CALL_FAILED, Controller
from .runner import Runner
from .stepping import Waiting

TaskReference = TaskEntry | str | int


class Standing:
    def __init__(
        self, journal: Journal, target: Target, policy: Policy, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.journal, self.target, self.policy = journal, target, policy
        self.breakpoints = Breakpoints(_breakpoints_file(journal, target) if policy.watched else None)
        self.runner = Runner(journal, policy, self.breakpoints, clock)
        self._viewed: Run | None = None
        self._looking_back: tuple[Run, int] | None = None

    @property
    def run(self) -> Run | None:
        current = self.runner.current
        return current.run if current else self._viewed

    @property
    def controller(self) -> Controller | None:
        """Of the run in view, while it is live."""
        current = self.runner.current
        return current.controller if current and not current.ended else None

    @property
    def stop(self) -> Waiting | None:
        controller = self.controller
        return controller.stop if controller else None

    @property
    def question(self) -> Question | None:
        controller = self.controller
        return controller.question if controller else None

    @property
    def in_flight(self) -> list[Span]:
        controller = self.controller
        return controller.in_flight if controller else []

    @property
    def call_failed(self) -> bool:
        """Whether the run is paused at a failed model call. Going on tries it again."""
        stop = self.stop
        return bool(stop and stop.reason == CALL_FAILED)

    @property
    def loading(self) -> bool:
        upcoming = self.runner.next
        return bool(upcoming and not upcoming.ended)

    @property
    def refusal(self) -> Json | None:
        """Why the last launch came to nothing."""
        latest = self.runner.next or self.runner.current
        return latest.error if latest and latest.refused else None

    @property
    def never_loaded(self) -> bool:
        """Whether the crew was refused from the start, for more than an input that could be asked for."""
        refusal = self.refusal
        return bool(refusal and self.run is None and not refusal.get("missing_inputs"))

    @property
    def status(self) -> str:
        """loading, needs input, running, paused before X, paused after X, finished, failed, stopped or interrupted."""
        run, stop = self.run, self.stop
        if self.loading:
            return "loading"
        if run is None:
            return "failed" if self.never_loaded else "needs input"
        return f"paused {stop}" if stop else run.status

    @property
    def log(self) -> str:
        execution = self.runner.current or self.runner.next
        return execution.connection.log if execution else self.run.log if self.run else ""

    @property
    def last_backup(self) -> str:
        current = self.runner.current
        return current.controller.last_backup if current and current.controller else ""

    def parent_run(self) -> Run:
        if (base := self._the_run().plan.base) is None:
            raise DebuggerError("This run replays no other, so there is nothing to compare it with.")
        return self.journal.load(base)

    def changed_sources(self) -> list[Path]:
        execution = self.runner.next or self.runner.current
        return execution.sources.changed() if execution else []

    def wait(self, timeout: float | None = None, tty: str | None = None) -> Self:
        """Until the run is paused with no call in flight, or has ended. A `breakpoint()` on the way gets `tty`."""
        runner = self.runner
        while runner.wait_for(lambda: self.settled or runner.wants_terminal, timeout):
            if not runner.wants_terminal:
                return self
            runner.lend_terminal(tty)
        raise TimeoutError(f"the session is still {self.status}")

    @property
    def settled(self) -> bool:
        return not self.loading and (self.controller is None or bool(self.stop and not self.in_flight))

    @property
    def moment(self) -> int | None:
        """The point of the run's history in view; None for the present."""
        looking = self._looking_back
        return looking[1] if looking and looking[0] is self.run else None

    def look(self, direction: int) -> Self:
        """Move one step through history, back for -1. It only reads the journal."""
        run, stop = self._the_run(), self.stop
        present = stop.moment if stop else run.now + 1
        start = present if self.moment is None else self.moment
        moment = run.neighbour(start, direction)
        if moment is not None or direction > 0:
            self._looking_back = None if moment is None or moment == present else (run, moment)
        return self

    def look_at_present(self) -> Self:
        self._looking_back = None
        return self

    def _the_run(self) -> Run:
        if (run := self.run) is None:
            raise DebuggerError("the crew has not loaded.")
        return run

    def _task(self, task: TaskReference) -> TaskEntry:
        return task if isinstance(task, TaskEntry) else self._the_run().find_task(task)

    def _paused_span(self) -> Span:
        if (stop := self.stop) is None:
            raise DebuggerError("the run is not paused.")
        return stop.span


def _breakpoints_file(journal: Journal, target: Target) -> Path | None:
    if journal.folder is None:
        return None
    name = os.path.relpath(Path(target.folder, target.path), journal.folder)
    return journal.folder / f"breakpoints-{hashed(name)[:8]}.json"
