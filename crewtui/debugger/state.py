"""Where a session stands, as plain data that any thread may read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from ..replay.declarations import subject_of
from ..replay.questions import Question
from ..runs.plan import Target
from ..runs.run import Run, Span
from ..wire.protocol import Json

__all__ = ["Question", "State", "Stop", "subject_of"]


class Stop(NamedTuple):
    """A point before or after a span."""

    span: Span
    after: bool
    moment: int
    reason: str = ""  # why the run paused here, unless a step simply ended

    def __str__(self) -> str:
        return f"{'after' if self.after else 'before'} {self.span.label}"


class State(NamedTuple):
    """The run is shared with the session, not copied. It may have grown since, so read it only up to `now`."""

    target: Target
    version: int = 0  # rises with every change
    launches: int = 0  # how many times the session has started the program
    run: Run | None = None
    run_status: str = ""
    now: int = -1  # the run's latest moment
    past: int | None = None  # the moment in view, while the user is looking back
    is_kept: bool = False  # the journal keeps the run. It drops one in which nothing happens
    is_recording: bool = False  # the run was opened from an exported file

    loading: bool = False  # a new run is starting, and will take the place of `run`
    refusal: Json | None = None  # the error that kept the last launch from running
    has_loaded: bool = False  # some launch of this session has got as far as the crew
    wants_terminal: bool = False  # the user's code is waiting at a `breakpoint()`

    live: bool = False  # the run's process is alive. The fields below are set only while it is
    stop: Stop | None = None
    question: Question | None = None
    call_failed: bool = False  # it is paused at a failed model call, and going on tries that again
    pausing: bool = False  # it will pause when the calls in flight return
    in_flight: tuple[Span, ...] = ()
    streams: Mapping[Span, str] = MappingProxyType({})  # each reply so far

    read_log: Callable[[], str] = str  # what the program has printed, which grows between states
    last_backup: str = ""  # says where the text of a replaced file has gone

    @property
    def status(self) -> str:
        """loading, needs input, running, paused before X, paused after X, finished, failed, stopped or interrupted."""
        if self.loading:
            return "loading"
        if self.run is None or (self.refusal and not self.has_loaded):
            return "failed" if self.never_loaded else "needs input"
        return f"paused {self.stop}" if self.stop else self.run_status

    @property
    def settled(self) -> bool:
        """Whether the run has ended, or is paused with no call in flight."""
        return not self.loading and (not self.live or bool(self.stop and not self.in_flight))

    @property
    def never_loaded(self) -> bool:
        """Whether the crew was refused from the start, for something other than an input that can be asked for."""
        return bool(self.refusal and not self.has_loaded and not self.refusal.get("missing_inputs"))

    @property
    def error(self) -> Json | None:
        """Why the last launch was refused, or else why the run failed."""
        return self.refusal or (self.run.error if self.run and not self.live else None)
