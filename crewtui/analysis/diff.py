"""What differs between two runs, task by task."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..replay import format_1
from ..runs.result import result_span
from ..runs.run import Run, Span, TaskEntry
from ..runs.span_text import as_text, comparable_result, request_text, result_text
from ..runs.text_changes import Mark, marked
from ..wire.entries import Entry
from ..wire.protocol import Json
from ..wire.secrets.marks import same_but_for_hiding
from . import words
from .figures import is_stand_in, usage_figures

Cause = Literal["input", "answer", "added", "removed"]

SAME_RUNS = "The runs are the same."
_CAUSES = {
    "input": "its input changed",
    "answer": "same input, different answer",
    "added": "only in the second run",
    "removed": "only in the first run",
}
CHANGE_STYLES: dict[Mark, str] = {"same": "", "removed": "red", "added": "green"}
CONTEXT = 120  # characters that are shown on either side of a change


@dataclass(frozen=True)
class Difference:
    cause: Cause
    old: Span | None
    new: Span | None

    @property
    def span(self) -> Span:
        span = self.new or self.old
        assert span
        return span

    @property
    def explanation(self) -> str:
        return _CAUSES[self.cause]

    @property
    def where(self) -> str:
        """Text to show after the task's name or the explanation. Empty if it is the task itself that differs."""
        unmade = " (a stand-in)" if any(span and is_stand_in(span) for span in (self.old, self.new)) else ""
        return "" if self.span.kind == "task" else f" at {self.span.label}{unmade}"

    def texts(self) -> tuple[str, str]:
        read = result_text if self.cause == "answer" else request_text
        old, new = (read(span) if span else "" for span in (self.old, self.new))
        if self.old and self.new and self.cause == "input" and (prose := self.span.traits.text):
            # Add the other fields that differ, such as the model, its parameters, or the choice of coworker.
            before, after = self.old.request, self.new.request
            for key in [key for key in after if key not in prose and before.get(key) != after[key]]:
                old, new = f"{key}: {as_text(before.get(key))}\n{old}", f"{key}: {as_text(after[key])}\n{new}"
        return old, new


@dataclass(frozen=True)
class TaskDiff:
    name: str
    old: Span | None
    new: Span | None
    first: Difference | None

    def outputs(self) -> tuple[str, str] | None:
        """The task's old and new output, unless they are just what its first difference shows."""
        outputs = result_text(self.old) if self.old else "", result_text(self.new) if self.new else ""
        return None if self.first and outputs == self.first.texts() else outputs

    def figures(self) -> str:
        """Tokens, cost and time, each as old → new."""
        sides = [[each or "-" for each in usage_figures(span)] if span else ["-"] * 3 for span in (self.old, self.new)]
        return " · ".join(old if old == new else f"{old} → {new}" for old, new in zip(*sides, strict=True))


def diff_task(name: str, old: Span | None, new: Span | None) -> TaskDiff:
    return TaskDiff(name, old, new, _first_difference(old, new))


def diff_runs(old: Run, new: Run) -> list[TaskDiff]:
    """The differences by task, in the second run's order. A removed task comes after the one that it followed."""
    before, after = _tasks_by_place(old), _tasks_by_place(new)
    removed: dict[str | None, list[TaskEntry]] = {}
    anchor = None
    for place, task in before.items():
        if place in after:
            anchor = place
        elif not _tool_around(task):
            removed.setdefault(anchor, []).append(task)
    diffs = [diff_task(task.label, task.span, None) for task in removed.get(None, [])]
    for place, task in after.items():
        if place not in before and _tool_around(task):
            continue
        diffs.append(diff_task(task.label, before[place].span if place in before else None, task.span))
        diffs += [diff_task(gone.label, gone.span, None) for gone in removed.get(place, [])]
    loose = [[span for span in run.spans if _is_loose(span)] for run in (old, new)]
    if old.plan.base is None and (entry := old.plan.target.entry) and entry["how"] != "cell":
        loose[0] = _expected_in_replay(loose[0], loose[1], entry)
    if first := _first_among(*loose):
        outside = TaskDiff("outside any task", first.old, first.new, first)
        earlier = [task for task in first.span.run.tasks if task.span and task.span.id < first.span.id]
        diffs.insert(len(earlier), outside)
    was, now = result_span(old), result_span(new)
    if was and now and was.kind == now.kind == "flow" and not _same_answer(was, now):
        diffs.append(TaskDiff("the Flow's result", was, now, Difference("answer", was, now)))
    return diffs


def unchanged_tasks(diffs: list[TaskDiff]) -> str:
    names = (diff.name if diff.old or diff.new else f"{diff.name} (not run)" for diff in diffs if not diff.first)
    return words.preview(", ".join(names))


def diff_report(diffs: list[TaskDiff]) -> Json:
    first = next(({"task": d.name, "kind": d.first.span.kind, "cause": d.first.cause} for d in diffs if d.first), None)
    tasks = [{"name": d.name, "changed": bool(d.first), "cause": d.first and d.first.cause} for d in diffs]
    return {"first_difference": first, "tasks": tasks}


def changes(old: str, new: str, context: int = CONTEXT) -> Iterator[tuple[Mark, str]]:
    """Word-level changes, with long unchanged stretches cut down to their ends."""
    merged: list[tuple[Mark, str]] = []
    for mark, text in marked(old, new):
        if merged and merged[-1][0] == mark:
            text = merged.pop()[1] + text
        merged.append((mark, text))
    for index, (mark, text) in enumerate(merged):
        if mark == "same" and len(text) > 3 * context:
            head = text[:context] if index else ""
            text = f"{head} … {text[-context:] if index < len(merged) - 1 else ''}"
        if text:
            yield mark, text


def bracketed(mark: Mark, text: str) -> str:
    """In the manner of `git diff --word-diff`, so that the marks survive without colour."""
    return {"same": text, "removed": f"[-{text}-]", "added": f"{{+{text}+}}"}[mark]


def changes_as_text(old: str, new: str) -> str:
    return words.inert("".join(bracketed(*change) for change in changes(old, new)))


def _first_difference(old: Span | None, new: Span | None) -> Difference | None:
    # A span that was still waiting when its run ended never ran.
    old, new = (span if span and span.started is not None else None for span in (old, new))
    if old is None or new is None:
        return Difference("added" if new else "removed", old, new) if old or new else None
    if not _same_input(old, new):
        return Difference("input", old, new)
    answer = None if _same_answer(old, new) else Difference("answer", old, new)
    sources = {old.source, new.source}
    if sources & {"given", "skipped", "cached"} or ("reused" in sources and not old.traits.container):
        return answer  # one of the two has nothing inside it
    return _first_among(old.children, new.children) or answer


def _same_answer(old: Span, new: Span) -> bool:
    if old.detail.outcome == new.detail.outcome:
        return True
    before, after = comparable_result(old), comparable_result(new)
    # Format 1 hid fewer secrets, and marked them differently.
    return before == after or (old.run.format != new.run.format and same_but_for_hiding(before, after))


def _same_input(old: Span, new: Span) -> bool:
    earlier, later = sorted((old, new), key=lambda span: span.run.format)
    if earlier.run.format < later.run.format:
        # An export may have taken a secret out of the request since it was hashed.
        today = later.info.get("format_1_digest", later.detail.digest)
        return bool(today == earlier.detail.digest or today == format_1.request_digest(earlier.kind, earlier.request))
    return old.detail.digest == new.detail.digest


def _first_among(old: list[Span], new: list[Span]) -> Difference | None:
    """Parallel calls come in any order, so spans are paired by key, and only then by place."""
    formats = {span.run.format for span in (*old[:1], *new[:1])}
    old, new = ([span for span in spans if _is_compared(span, formats)] for spans in (old, new))
    by_key = {span.detail.key: span for span in old}
    same_call = {span: by_key.pop(span.detail.key, None) for span in new}
    unpaired: dict[str, list[Span]] = {}
    for span in by_key.values():
        unpaired.setdefault(_slot(span), []).append(span)
    pairs: list[tuple[Span | None, Span | None]] = []
    for span, twin in same_call.items():
        waiting = unpaired.get(_slot(span))
        pairs.append((twin or (waiting.pop(0) if waiting else None), span))
    pairs += [(span, None) for spans in unpaired.values() for span in spans]
    return next(filter(None, (_first_difference(*pair) for pair in pairs)), None)


def _is_loose(span: Span) -> bool:
    """Whether it is one of the outermost steps that lie in no task. A service's start-up is no part of its request."""
    if span.task or span.info.get("start_up"):
        return False
    return not span.traits.frame and all(each.traits.frame for each in span.ancestors())


def _expected_in_replay(recorded: list[Span], replayed: list[Span], entry: Entry) -> list[Span]:
    """A request may have done more than the function that replays it, as in its middleware."""
    before, after = ({span.detail.digest for span in spans} for spans in (recorded, replayed))
    changed = {span.name for span in replayed if span.detail.digest not in before}
    return [span for span in recorded if _is_inside(span, entry) or span.detail.digest in after or span.name in changed]


def _is_inside(span: Span, entry: Entry) -> bool:
    """Whether the code that a replay calls is known to have made it. A page skips what it has cached, so that isn't."""
    callers = span.info.get("facts", {}).get("callers", ())
    return span.parent_id is not None or (entry["how"] == "function" and entry["name"] in callers)


def _tasks_by_place(run: Run) -> dict[str, TaskEntry]:
    """The tasks inside each tool are counted apart, so that their absence doesn't shift those of the same name."""
    counts: Counter[str] = Counter()
    tasks = {}
    for task in run.tasks:
        name = f"{tool.detail.key} {task.name}" if (tool := _tool_around(task)) else task.name
        counts[name] += 1
        tasks[f"{name}#{counts[name]}"] = task
    return tasks


def _tool_around(task: TaskEntry) -> Span | None:
    """A served tool has no spans inside it, so such a task may be missing from a run in which nothing changed."""
    span = task.span or task.crew
    return span.enclosing("tool") if span else None


def _slot(span: Span) -> str:
    """The span's place, without its count."""
    return span.detail.place.rpartition("#")[0]


def _is_compared(span: Span, formats: set[int]) -> bool:
    """Among requests and file changes, only writes are compared.

    A library may look something up in one run and have it cached in the next.
    """
    if span.traits.quiet:
        return len(formats) < 2 and span.kind == "request" and bool(span.info.get("writes"))
    return span.kind != "task"
