"""Finding the tasks that `--skip` and `--set` name. A program's tasks are known only as each of its crews begins."""

from __future__ import annotations

import contextlib
import difflib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..definition.problems import suggest
from ..launch.source_watch import SourceWatch
from ..runs.edits import with_edit
from ..runs.plan import NEXT_RUN, Edit, Plan
from ..runs.run import Run, TaskEntry
from ..runs.task_ref import TaskRef
from ..wire.protocol import Enter
from .controller import Controller


class TaskOptions:
    def __init__(self, plan: Plan, base: Run | None, sources: SourceWatch, log: Callable[[str], None]) -> None:
        self._plan, self._base, self._sources, self._log = plan, base, sources, log

    def mistake(self, crew: Enter, run: Run | None) -> str | None:
        """A task that was meant to be skipped must not run, so a wrong name is refused before any step has."""
        if run and any(not span.traits.quiet and (span.traits.served or span.kind == "crew") for span in run.spans):
            return None
        names = _names(crew)
        unfound = [edit for edit in _resolved(self._plan.edits, names, [], NEXT_RUN) if not edit.run]
        if unfound and self._has_one_crew(run):
            return _no_such_task(unfound[0], names)
        known = list(dict.fromkeys([*names, *(task.name for task in (self._base.tasks if self._base else ()))]))
        if typo := next((edit for edit in unfound if _is_misspelt(edit, known, self._sources.files)), None):
            return f"{_no_such_task(typo, known)} If a later crew does have it, give its number."
        return None

    def pin(self, crew: Enter, controller: Controller) -> None:
        run, names = controller.run, _names(crew)
        only_crew = self._has_one_crew(run)
        if any(not edit.run for edit in run.plan.edits):
            controller.set_edits(_resolved(run.plan.edits, names, run.tasks, run.id, only_crew))
        for edit in run.plan.edits if only_crew else ():
            if edit.task.name and not {str(edit.task), edit.task.name} & {*names}:
                self._log(f"crewtui: an edit ({edit}) is for a task that the crew no longer has.\n")

    def report_unused(self, run: Run) -> None:
        for edit in run.plan.edits:
            if not edit.run:
                self._log(f"crewtui: no crew had a task {str(edit.task)!r}, so that edit did nothing.\n")

    def _has_one_crew(self, run: Run | None) -> bool:
        return self._plan.target.kind in ("crew_file", "jsonc") and not (run and run.crews)


def _names(crew: Enter) -> list[str]:
    return [task["name"] for task in crew["request"]["tasks"]]


def _resolved(
    edits: Iterable[Edit], names: list[str], earlier: Sequence[TaskEntry], run_id: int, only_crew: bool = False
) -> tuple[Edit, ...]:
    """The edits, with those that name one of a new crew's tasks pinned to it."""
    occurrences = Counter(task.name for task in earlier)
    refs: dict[str, TaskRef] = {}  # by each way of typing it
    for number, name in enumerate(names, len(earlier) + 1):
        occurrences[name] += 1
        place = TaskRef(name, occurrences[name])
        refs |= dict.fromkeys([str(number), str(place)], TaskRef(name) if only_crew else place)
    refs |= {name: TaskRef(name) for name in names}
    pinned: tuple[Edit, ...] = ()
    for edit in edits:
        if not edit.run and (ref := refs.get(str(edit.task))):
            # An edit on every task of a name replaces those on single ones.
            kept = (each for each in pinned if each.place or TaskRef(each.task.name) != ref)
            pinned = with_edit(kept, replace(edit, task=ref, run=run_id))
        else:
            pinned = (*pinned, edit)
    return pinned


def _no_such_task(edit: Edit, names: list[str]) -> str:
    return f"there is no task {str(edit.task)!r}.{suggest(edit.task, names)}"


def _is_misspelt(edit: Edit, names: list[str], sources: Iterable[Path]) -> bool:
    """Whether it is close to one of these names, and the program's files give no sign of a later task of its own."""
    stem, stems = _stem(str(edit.task)), [_stem(name) for name in names]
    if stem in stems or not difflib.get_close_matches(stem.lower(), map(str.lower, stems), cutoff=0.75):
        return False
    for path in sources:
        with contextlib.suppress(OSError):
            if re.search(rf"(?<!\w){re.escape(stem)}(?![A-Za-z_])", path.read_text("utf-8", "replace")):
                return False
    return True


def _stem(name: str) -> str:
    """A later crew may have step2, or draft#2."""
    return name.strip().rstrip("0123456789#_ ")
