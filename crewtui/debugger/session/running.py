"""A session's commands that start a run, or move through one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from ...launch.connection import Peer
from ...launch.targets import configured
from ...runs.errors import DebuggerError
from ...runs.plan import Engine, Plan, Target
from ...runs.run import Run, Span, TaskEntry
from ...wire.protocol import Json
from .. import replays
from ..forks import Changes
from ..replays import Replay
from ..stepping import Pace, Step, Waiting
from .reading import Reading, TaskReference

if TYPE_CHECKING:
    from ..sampling import Sampling


class Running(Reading):
    def start(self, changes: Changes, pace: Pace) -> Self:
        self._runner.launch(changes.applied_to(Plan(self.target)), None, pace)
        return self

    def start_replay(
        self,
        base: Run,
        changes: Changes,
        pace: Pace,
        *,
        target: Target | None = None,
        engine: Engine | None = None,
        python: str | None = None,
        start_from: str | int | None = None,
        drop_edits: Iterable[str] = (),
    ) -> Self:
        replay = replays.of_run(base, pace, start_from, drop_edits).changed_by(changes)
        return self._fork(replay, target, engine, python)

    def attach(self, draft: Run, request: Peer) -> None:
        """For `Watch`: take up a request that has begun to run a crew."""
        self._runner.attach(draft, request)

    def view(self, run: Run) -> Self:
        """Look at a past run, in place of the current one."""
        self._runner.view(run)
        return self

    def reload(self, inputs: Json | None = None) -> Self:
        """Run the source again, reusing what is unchanged, to where the session is paused or to the end."""
        changes = Changes(inputs or {})
        with self._runner.lock:
            if refused := self._runner.next:  # try it again, so that the edit or the fresh try in it isn't lost
                self._runner.launch(changes.applied_to(refused.plan), refused.base, refused.pace)
                return self
            return self._fork(replays.back_to(self.state, self._the_run()).changed_by(changes))

    def take_up(self, run: Run) -> Self:
        """Resume a run that was cut short, pausing before the first call that it had not finished."""
        return self._fork(replays.resumed(run))

    def retry_from(self, selection: TaskReference | Span) -> Self:
        """Replay afresh from a task or span, and pause there."""
        chosen = selection if isinstance(selection, Span) else self._task(selection)
        return self._fork(replays.retried_from(self._the_run(), chosen))

    def sample(
        self, run: Run, task: TaskEntry, count: int, models: Sequence[str] = (), expect: str | None = None
    ) -> Sampling:
        """Try a task several times, in processes of their own. The session's own run is left as it is."""
        from ..sampling import Sampling

        return Sampling(self.journal, run, task, count, models, expect, self.policy.tools)

    def next(self) -> Self:
        return self._step(Step.next)

    def step_into(self) -> Self:
        return self._step(Step.into)

    def step_out(self) -> Self:
        return self._step(Step.out)

    def resume(self) -> Self:
        """Continue, to a breakpoint or the end."""
        with self._runner.controlling() as controller:
            controller.resume(Pace())
        return self

    def pause(self) -> Self:
        with self._runner.controlling() as controller:
            controller.pause()
        return self

    def answer(self, choice: str, always: bool = False, for_good: bool = False) -> Self:
        """Settle `question`. docs/python-api.md lists the choices.

        For a write, `always` gives the same answer until the run ends, and `for_good` keeps it in crewtui.toml.
        """
        with self._runner.controlling() as controller:
            controller.answer(choice, always, for_good)
        return self

    def carry_on(self, accept_failure: bool = False) -> Self:
        """Go on as before a failed model call: by trying it again, or by letting it fail."""
        with self._runner.controlling() as controller:
            if accept_failure:
                controller.accept_failure()
            controller.resume(controller.pace or Step.into(Waiting(self._paused_at().span, after=False)))
        return self

    def _step(self, pace_from: Callable[[Waiting], Pace]) -> Self:
        with self._runner.controlling() as controller:
            stop = self._paused_at()
            controller.resume(pace_from(Waiting(stop.span, stop.after)))
        return self

    def _fork(
        self, replay: Replay, target: Target | None = None, engine: Engine | None = None, python: str | None = None
    ) -> Self:
        if replay.base.status == "running" and not (self.state.live and replay.base is self.run):
            raise DebuggerError(f"run {replay.base.id} is still running.")
        target = replays.moved_to(replay.base.plan.target, target)
        replay = replay.within(self.journal, target, self.policy.offline)
        target = configured(target or replay.base.plan.target, engine, python)
        self._runner.launch(replace(replay.plan, target=target), replay.base, replay.pace)
        return self
