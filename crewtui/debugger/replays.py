"""What each command that starts a new run from an earlier one asks for: its plan, and how far it goes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..launch.web_apps import web_app
from ..runs.edits import shaped_span
from ..runs.errors import DebuggerError
from ..runs.plan import Edit, Plan, Target
from ..runs.run import Run, Span, TaskEntry
from ..store.journal import Journal
from . import forks
from .flow_edits import is_edit_of_method
from .state import State
from .stepping import Pace, Retrace, Step, Waiting


class Replay(NamedTuple):
    base: Run
    plan: Plan
    pace: Pace

    def changed_by(self, changes: forks.Changes) -> Replay:
        return self._replace(plan=changes.applied_to(self.plan))

    def within(self, journal: Journal, target: Target | None, offline: bool) -> Replay:
        """This replay, with its base run copied into the journal if that is a recording."""
        if self.base.store is journal:
            return self
        from .recordings import bring_in

        base = bring_in(self.base, journal, target, apart=offline)
        edits = tuple(replace(each, run=base.id if each.run > 0 else each.run) for each in self.plan.edits)
        return Replay(base, replace(self.plan, base=base.id, edits=edits), self.pace)


def moved_to(recorded: Target, named: Target | None) -> Target | None:
    """Naming the app in which a request was recorded says where that request's code is now."""
    if named and recorded.kind == "entry":
        file = Path(named.folder, named.path)
        for folder in (each for each in file.parents if (each / recorded.path).is_file() and recorded.path):
            if folder / recorded.path == file or web_app(named):
                return replace(recorded, folder=str(folder), python=named.python or recorded.python)
    return named


def of_run(base: Run, pace: Pace, start_from: str | int | None, drop_edits: Iterable[str]) -> Replay:
    plan, dropped = forks.replay_plan(base), []
    for reference in drop_edits:
        kept = tuple(edit for edit in plan.edits if not is_edit_of_method(edit, reference))
        dropped += base.find_tasks(reference) if kept == plan.edits else []
        plan = replace(plan, edits=kept)
    try:
        fresh = None if start_from is None else base.find_task(start_from)
    except DebuggerError as error:
        raise DebuggerError(f"{error}. A task that is new or renamed runs afresh in any replay.") from None
    for task in dropped:
        plan = forks.without_edits_on(plan, base, task)
    return Replay(base, forks.afresh_from(plan, base, fresh) if fresh else plan, pace)


def back_to(state: State, run: Run) -> Replay:
    """A replay that stops where the session is paused now."""
    pace: Pace = Retrace(run, stops_at_live_call=state.run_status not in ("finished", "failed"))
    if not state.has_loaded or (state.stop and not state.is_kept and not state.stop.span.is_method):
        pace = Step()  # the user has let nothing run yet, so a task that is new at the top must wait too
    elif state.stop:
        pace = Retrace(run, Waiting(state.stop.span, state.stop.after and not state.call_failed))
    return Replay(run, forks.replay_plan(run), pace)


def resumed(run: Run) -> Replay:
    return Replay(run, forks.replay_plan(run), _up_to(run, None))


def retried_from(run: Run, chosen: TaskEntry | Span) -> Replay:
    span = chosen if isinstance(chosen, Span) else chosen.span
    if span is None or span.started is None:
        raise DebuggerError(f"{chosen.label} has not run yet.")
    return Replay(run, forks.afresh_from(forks.replay_plan(run), run, chosen), _up_to(run, span))


def adding_edit(run: Run, span: Span | None, edit: Edit, after: bool) -> Replay:
    return Replay(run, forks.edited(forks.replay_plan(run), span, edit), _up_to(run, span, after))


def dropping_edit(run: Run, edit: Edit) -> Replay:
    remaining = tuple(each for each in run.plan.edits if each != edit)
    return Replay(run, replace(forks.replay_plan(run), edits=remaining), _up_to(run, shaped_span(edit, run)))


def carried_edits(run: Run) -> tuple[Edit, ...]:
    """The edits that a replay of this run would apply."""
    return forks.replay_plan(run).edits


def _up_to(run: Run, span: Span | None, after: bool = False) -> Pace:
    """A pace that replays up to the span. With no span, it stops at the first call that is not recorded."""
    return Retrace(run, Waiting(span, after)) if span else Retrace(run, stops_at_live_call=True)
