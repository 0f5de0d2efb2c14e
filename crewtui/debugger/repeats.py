"""Whether a `writes` call would do again what some run of its tree has done. The world saw every one of those runs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ..wire.messages import plain_name
from .run import Run, Span, TaskEntry, task_place
from .tool_effects import ToolEffects


@dataclass(frozen=True)
class Repeat:
    call: Span  # its result stands in, if the user says to reuse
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
        self._tasks = {task.place: task for task in run.tasks}

    def went_past(self, span: Span) -> bool:
        """If it didn't, this run is only doing what that one had not come to."""
        if task := self._tasks.get(task_place(span)):
            return _has_run(task)
        is_new_task = span.task and span.task.crew in span.run.crews[: len(self.run.crews)]
        return bool(is_new_task) or (self.run.status == "finished" and not self.run.plan.sample)


class Repeats:
    def __init__(self, run: Run, earlier: Callable[[], list[Calls]], effects: ToolEffects) -> None:
        self._run, self._earlier, self._effects = run, earlier, effects
        self._made: Counter[tuple[str, str]] = Counter()  # by tool and task
        self._matched: set[str] = set()  # the keys of earlier calls that have come up again

    def note(self, span: Span, record: Span | None) -> None:
        self._made[span.name, task_place(span)] += 1
        self._matched |= {each.detail.key for each in (span, record) if each}

    def of(self, span: Span) -> Repeat | None:
        """The closest match in any run. The order of these searches is that of closeness."""
        searches = (self._itself, self._moved, self._displaced, self._left_behind, self._again, self._renamed)
        call = next((call for search in searches for calls in self._earlier() for call in search(span, calls)), None)
        if call is None:
            return None
        if call.name != span.name:
            deed = f"called {call.name} with the same arguments"
        else:
            deed = "made this very call" if call.detail.digest == span.detail.digest else "called it"
        where = f"in {call.task.label}" if call.task else "outside any task"
        return Repeat(call, f"an earlier run has already {deed} {'in this task' if _together(call, span) else where}")

    def _itself(self, span: Span, calls: Calls) -> Iterator[Span]:
        """It was not served, since it lies past a cut or in another branch of the tree."""
        return (call for call in _identical(span, calls) if call.detail.key == span.detail.key)

    def _moved(self, span: Span, calls: Calls) -> Iterator[Span]:
        if unmatched := list(self._unmatched(_identical(span, calls))):
            over = {task_place(span), *(task.place for task in self._run.tasks if _has_run(task))}
            gone = self._gone(calls)
            yield from (call for call in unmatched if task_place(call) in over or call.task in gone)

    def _displaced(self, span: Span, calls: Calls) -> Iterator[Span]:
        here = calls.by_task.get(span.name, {}).get(task_place(span), [])
        if len(here) > self._made[span.name, task_place(span)]:
            yield next(self._unmatched(here), here[-1])

    def _left_behind(self, span: Span, calls: Calls) -> Iterator[Span]:
        """A task that was renamed, or an unnamed one that has moved, has left its calls under another name."""
        if by_task := calls.by_task.get(span.name):
            gone = self._gone(calls)
            yield from self._unmatched(call for made in by_task.values() if made[0].task in gone for call in made)

    def _again(self, span: Span, calls: Calls) -> Iterator[Span]:
        """One time more than before, as in a guardrail's retry or a new task."""
        for call in sorted(_identical(span, calls), key=lambda call: not _together(call, span)):
            if calls.went_past(span) or (call.exited is None and _together(call, span)):
                yield call

    def _renamed(self, span: Span, calls: Calls) -> Iterator[Span]:
        if unmatched := list(self._unmatched(calls.by_arguments.get(span.detail.digest, []))):
            on_offer, gone = _tools_on_offer(span), self._gone(calls)
            lost = (
                call
                for call in unmatched
                if self._effects.of(call) == "writes" and plain_name(call.name) not in on_offer
            )
            yield from (call for call in lost if _together(call, span) or call.task in gone)

    def _unmatched(self, calls: Iterable[Span]) -> Iterator[Span]:
        return (call for call in calls if call.detail.key not in self._matched)

    def _gone(self, calls: Calls) -> set[TaskEntry]:
        """That run's tasks that this one lacks, in name or in words. Nothing is known yet of a later crew's."""
        today, begun = set(map(_wording, self._run.tasks)), {None, *calls.run.crews[: len(self._run.crews)]}
        return {task for task in calls.run.tasks if task.crew in begun and _wording(task) not in today}


def _identical(span: Span, calls: Calls) -> list[Span]:
    return [call for call in calls.by_arguments.get(span.detail.digest, []) if call.name == span.name]


def _together(call: Span, span: Span) -> bool:
    return task_place(call) == task_place(span)


def _has_run(task: TaskEntry) -> bool:
    span = task.span
    return span is not None and span.exited is not None and not span.failed and span.source in ("live", "reused")


def _wording(task: TaskEntry) -> tuple[str, str | None]:
    return task.name, task.outline.get("description")


def _tools_on_offer(call: Span) -> set[str]:
    """A task's own tools are known only from what its model is told."""
    agents = (agent for crew in call.run.crews for agent in crew.request["agents"])
    names = [call.name, *(name for agent in agents for name in agent["tools"])]
    asked = next((each for each in reversed(call.run.children[call.parent_id]) if each.kind == "model"), None)
    return set(map(plain_name, [*names, *(asked.tool_names if asked else [])]))
