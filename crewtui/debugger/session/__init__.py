"""A debugging session. The screen, the commands and scripts all drive this one object.

Its methods are in three layers, each built on the one before: `reading`, `running` and `editing`.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, Self

from ...launch.targets import find_target
from ...replay.questions import check_write_choice
from ...runs.errors import DebuggerError
from ...runs.plan import Engine, Policy, ToolPolicy
from ...runs.span_text import error_text
from ...store.run_lookup import RunReference, find_run
from ...wire.protocol import Json
from ..forks import Changes
from ..intake import project_journal
from ..replays import carried_edits
from ..stepping import Pace, Step
from .editing import Editing

__all__ = ["Changes", "Pace", "Session", "Step", "carried_edits"]


class Session(Editing):
    """Commands return at once, and return the session, so a script says `session.next().wait()`."""

    @classmethod
    def open(
        cls,
        target: str | os.PathLike[str] | None = None,
        *,
        inputs: Json | None = None,
        model: str | None = None,
        skip: Sequence[str | int] = (),
        outputs: Mapping[str, str] | None = None,
        breakpoints: Iterable[str] = (),
        engine: Engine | None = None,
        python: str | None = None,
    ) -> Self:
        """A session on a target, paused before its first task."""
        found = find_target(None if target is None else str(target), engine, python)
        session = cls(project_journal(), found, Policy())
        for text in breakpoints:
            session.breakpoints.add(text)
        return session.start(Changes(inputs or {}, model, skip, outputs or {}), Step())._loaded()

    @classmethod
    def replay(
        cls,
        run: RunReference = "last",
        *,
        start_from: str | int | None = None,
        offline: bool = False,
        tools: ToolPolicy | None = None,
        clock: Literal["recorded", "now"] = "recorded",
        target: str | os.PathLike[str] | None = None,
    ) -> Self:
        """A session that replays a run, paused before its first task."""
        check_write_choice(tools)
        if clock not in ("recorded", "now"):
            raise DebuggerError(f"clock is recorded or now, not {clock!r}.")
        journal = project_journal()
        base = find_run(run, journal)
        session = cls(journal, base.plan.target, Policy(offline=offline, tools=tools, real_clock=clock == "now"))
        found = None if target is None else find_target(str(target))
        return session.start_replay(base, Changes(), Step(), target=found, start_from=start_from)._loaded()

    def _loaded(self) -> Self:
        if refusal := self.wait().refusal:
            raise DebuggerError(error_text(refusal, frames=True))
        return self
