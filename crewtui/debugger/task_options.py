"""Finding the tasks that `--skip` and `--set` name. A program's tasks are known only as each of its crews begins."""

from __future__ import annotations

import contextlib
import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..spec.problems import suggest
from .edits import with_edit
from .plan import Edit
from .run import TaskEntry


def resolved(
    edits: Iterable[Edit], names: list[str], earlier: Sequence[TaskEntry], run_id: int, only_crew: bool = False
) -> tuple[Edit, ...]:
    """The edits, pinned to a new crew's tasks. A name means each task of that name; a number or name#2 means one."""
    occurrences = Counter(task.name for task in earlier)
    places: dict[str, str] = {}
    for number, name in enumerate(names, len(earlier) + 1):
        occurrences[name] += 1
        place = f"{name}#{occurrences[name]}"
        places |= dict.fromkeys([str(number), place], name if only_crew else place)
    places |= {name: name for name in names}
    pinned: tuple[Edit, ...] = ()
    for edit in edits:
        if not edit.run and (place := places.get(edit.task.strip(), "")):
            kept = (each for each in pinned if each.place or each.task.rpartition("#")[0] != place)
            pinned = with_edit(kept, replace(edit, task=place, run=run_id))
        else:
            pinned = (*pinned, edit)
    return pinned


def no_such_task(edit: Edit, names: list[str]) -> str:
    return f"there is no task {edit.task!r}.{suggest(edit.task, names)}"


def is_misspelt(edit: Edit, names: list[str], sources: Iterable[Path]) -> bool:
    """Whether it is close to one of these names, and the program's files give no sign of a later task of its own."""
    stem, stems = _stem(edit.task), [_stem(name) for name in names]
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
