"""The kickoffs of crews, Flows and agents. The first one in a request, job, cell or script makes that a run."""

from __future__ import annotations

import inspect
from typing import Any

from ..adapters.crewai.internal_flows import is_internal_flow
from ..capture import boundary, faults, scopes
from ..capture.patching import Original, except_for, wrap_again
from .jobs import Request
from .runs import Engine, RecordedRun

# A program may also give an agent a task with no crew, by a method of either.
_METHODS = ("kickoff", "kickoff_async", "akickoff", "execute_task", "aexecute_task", "execute_sync", "aexecute_sync")
_MOST_KICKOFFS = 100  # in one run. It may be a worker that we didn't recognise, so each further one is a run


class _Kickoff:
    def __init__(self, engine: Engine, started: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.output: Any = None
        self._engine, self._started = engine, started
        self._inputs = args[0] if args else kwargs.get("inputs", kwargs.get("messages"))

    def __enter__(self) -> _Kickoff:
        self._is_outermost, self._is_alone = not scopes.settled.get(), False
        self._outer = scopes.current.get()
        try:
            self._run = self._choose_run()
            self._outer = scopes.current.get()  # finding a job sets it
            scopes.current.set(self._run)
            scopes.settled.set(True)
            with boundary.unwatched():
                self._run.hold(self._started, self._inputs, self._engine)
        except Exception as error:
            faults.report(error)
        return self

    def _choose_run(self) -> RecordedRun:
        run = scopes.here()
        assert isinstance(run, RecordedRun)
        if self._is_outermost:
            self._is_alone = run.kickoffs >= _MOST_KICKOFFS or not run.takes_kickoff()
            if self._is_alone:
                run = Request(run.label, run.traceparent) if run.is_open else Request()
            run.kickoffs += 1
        return run

    def __exit__(self, _type: object, raised: BaseException | None, _traceback: object) -> None:
        try:
            with boundary.unwatched():
                try:
                    if self._is_outermost:
                        self._run.note_outcome(self.output, raised)
                    if self._is_alone:
                        self._run.close()
                finally:
                    self._run.release()
        except Exception as error:
            faults.report(error)
        scopes.current.set(self._outer)
        scopes.settled.set(not self._is_outermost)


def watch(engine: Engine, *classes: type) -> None:
    @faults.cannot_fail
    @except_for(is_internal_flow)
    def plain(original: Original, started: Any, /, *args: Any, **kwargs: Any) -> Any:
        with _Kickoff(engine, started, args, kwargs) as kickoff:
            kickoff.output = original(started, *args, **kwargs)
        return kickoff.output

    @faults.cannot_fail
    @except_for(is_internal_flow)
    async def awaiting(original: Original, started: Any, /, *args: Any, **kwargs: Any) -> Any:
        with _Kickoff(engine, started, args, kwargs) as kickoff:
            kickoff.output = await original(started, *args, **kwargs)
        return kickoff.output

    for owner in classes:
        for name in _METHODS:
            wrap_again(owner, name, awaiting if inspect.iscoroutinefunction(getattr(owner, name, None)) else plain)
