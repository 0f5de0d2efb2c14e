"""Whether a `writes` call would do again what some run of its tree has done. The world saw every one of those runs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .run import Run, Span, TaskEntry, task_place


@dataclass(frozen=True)
class Repeat:
    call: Span
    reason: str


class Calls:
    """The tool calls that one earlier run has made."""

    def __init__(self, run: Run, calls: Iterable[Span]) -> None:
        self.run = run
        self.by_task: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))  # by tool first
        self.by_arguments: dict[str, list[Span]] = defaultdict(list)
        for call in calls:
            self.by_task[call.name][task_place(call)].append(call)
            if call.source != "cached":
                self.by_arguments[call.detail.digest].append(call)
        self._done = {task.place for task in run.tasks if task.span and task.span.exited and not task.span.failed}

    def went_past(self, span: Span) -> bool:
        """If it didn't, this run is only going on from where that one stopped."""
        return self.run.status == "finished" or task_place(span) in self._done


class Repeats:
    def __init__(self, run: Run, earlier: Callable[[], list[Calls]]) -> None:
        self._run, self._earlier = run, earlier
        self._in_task: Counter[tuple[str, str]] = Counter()
        self._with_arguments: Counter[tuple[str, str]] = Counter()
        self._matched: set[str] = set()  # the keys of earlier calls that have come up again

    def note(self, span: Span, record: Span | None) -> None:
        self._in_task[span.name, task_place(span)] += 1
        self._with_arguments[span.name, span.detail.digest] += span.source != "cached"
        self._matched |= {each.detail.key for each in (span, record) if each}

    def of(self, span: Span) -> Repeat | None:
        """A call with the same arguments is the better match, in whichever run it is."""
        found = (look(span, calls) for look in (self._identical, self._displaced) for calls in self._earlier())
        return next(filter(None, found), None)

    def _identical(self, span: Span, calls: Calls) -> Repeat | None:
        alike = calls.by_arguments.get(span.detail.digest, [])
        same = [call for call in alike if call.name == span.name]
        is_owed = len(same) > self._with_arguments[span.name, span.detail.digest]
        is_doubtful = any(call.exited is None or call.detail.key == span.detail.key for call in same)
        if same and (is_owed or is_doubtful or calls.went_past(span)):
            call = self._unmatched(same) or same[-1]
            return Repeat(call, f"an earlier run has already made this very call {_where(call, span)}")
        here = [call for call in alike if call.name != span.name and task_place(call) == task_place(span)]
        if renamed := self._unmatched(call for call in here if call.info.get("effect") in (None, "writes")):
            return Repeat(renamed, f"an earlier run has called {renamed.name} with the same arguments in this task")
        return None

    def _displaced(self, span: Span, calls: Calls) -> Repeat | None:
        by_task, place = calls.by_task.get(span.name, {}), task_place(span)
        here = by_task.get(place, [])
        if len(here) > self._in_task[span.name, place]:
            call: Span | None = self._unmatched(here) or here[-1]
        else:
            # A task that was renamed, or an unnamed one that has moved, has left its calls under another name.
            today = {_wording(task) for task in self._run.tasks} if by_task else set()
            left = (made for made in by_task.values() if made[0].task and _wording(made[0].task) not in today)
            call = self._unmatched(call for made in left for call in made)
        return Repeat(call, f"an earlier run has already called it {_where(call, span)}") if call else None

    def _unmatched(self, calls: Iterable[Span]) -> Span | None:
        return next((call for call in calls if call.detail.key not in self._matched), None)


def _wording(task: TaskEntry) -> tuple[str, str | None]:
    return task.name, task.outline.get("description")


def _where(call: Span, span: Span) -> str:
    if task_place(call) == task_place(span):
        return "in this task"
    return f"in {call.task.label}" if call.task else "outside any task"
