"""What earlier runs know about a call: the facts that `replay.decide` works from."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator

from ..wire.messages import EFFECTS, Json
from .journal import Journal
from .plan import Cut
from .repeats import Calls, Repeats
from .replay import Facts
from .run import Run, Span, TaskEntry, task_place
from .tool_effects import ToolEffects


class _Index:
    """One earlier run, ready to be searched."""

    def __init__(self, run: Run) -> None:
        made = [span for span in run.spans if span.kind in EFFECTS and span.started is not None]
        self.by_key = {span.detail.key: span for span in made if span.source not in ("given", "skipped")}
        self.tools = Calls(run, (span for span in self.by_key.values() if span.kind == "tool"))


class History:
    def __init__(self, journal: Journal, run: Run, effects: ToolEffects, env_stamp: str) -> None:
        self._journal, self._run, self._effects, self._env_stamp = journal, run, effects, env_stamp
        self._index = functools.cache(lambda run_id: _Index(journal.load(run_id)))
        self._used_differently = functools.cache(self._look_for_other_use)
        relatives = functools.cache(lambda: [self._index(run_id).tools for run_id in journal.relatives(run)])
        self._repeats = Repeats(run, relatives, effects)
        self._writes: dict[int, list[Span]] = defaultdict(list)  # by the run in which they really happened

    def facts(self, span: Span) -> tuple[Facts, Span | None]:
        """The facts about an effect, and the recorded span that could stand in for it."""
        record, unfinished = self._look_up(span)
        changed = bool(record and record.info.get("fingerprint") != span.info.get("fingerprint"))
        if span.kind != "tool":
            return Facts(span.kind, recorded=bool(record), code_changed=changed), record
        effect, cached = self._effects.of(span), bool(span.info.get("cached"))
        if cached and record and record.source == "cached":
            record = None  # the cache has whatever the first call gave this time
        repeat = self._repeats.of(span) if effect == "writes" and not record else None
        facts = Facts(
            "tool",
            recorded=bool(record),
            effect=effect,
            cached=cached,
            unrecordable=bool(span.info.get("unrecordable")),
            code_changed=changed,
            failed_under_other_env=bool(record and record.info.get("env", self._env_stamp) != self._env_stamp),
            written_before=self._written_before(span, record) if record and effect != "pure" else None,
            used_differently=bool(record and effect == "writes" and self._used_differently(span.name, record.run.id)),
            repeats=repeat.reason if repeat else "",
            unfinished=unfinished,
            in_sample=bool(self._run.plan.sample),
        )
        return facts, record or (repeat.call if repeat and repeat.call.detail.outcome else None)

    def note(self, span: Span, record: Span | None) -> None:
        """Take account of a tool call of this run, once it is let go."""
        self._repeats.note(span, record)
        self.note_write(span)

    def note_write(self, span: Span) -> None:
        if self._effects.of(span) == "writes" and span.source != "cached":
            self._writes[span.detail.origin].append(span)

    def counterpart(self, span: Span) -> Span | None:
        """The nearest earlier span in the same place, whatever its request."""
        for run, _ in self._lineage():
            tasks = [task.span for task in run.tasks if task.span and task.place == task_place(span)]
            for candidate in [*tasks, *tasks[0].descendants()] if tasks else run.children.get(None, []):
                if candidate.detail.place == span.detail.place and candidate.exited is not None:
                    return candidate
        return None

    def _lineage(self) -> Iterator[tuple[Run, list[Cut]]]:
        """Each ancestor, nearest first, with the cuts that have been made since."""
        plan, cuts = self._run.plan, list[Cut]()
        while plan.base:
            cuts = [*cuts, plan.cut] if plan.cut else cuts
            run = self._journal.load(plan.base)
            yield run, cuts
            plan = run.plan

    def _look_up(self, span: Span) -> tuple[Span | None, bool]:
        key, unfinished = span.detail.key, False
        for run, cuts in self._lineage():
            # A cut asks for fresh answers. It is no reason to notify anyone twice of the same one.
            if span.kind != "callback" and not all(cut.keeps(task_place(span), key) for cut in cuts):
                break
            if (found := self._index(run.id).by_key.get(key)) is None:
                continue
            if found.exited is None and found.source == "live":
                unfinished = True
            elif found.detail.outcome and _may_be_served(found):
                return found, unfinished
        return None, unfinished

    def _written_before(self, span: Span, record: Span) -> str | None:
        newer = (write for origin, writes in self._writes.items() if origin > record.run.id for write in writes)
        return next((write.name for write in newer if _comes_before(write, span)), None)

    def _look_for_other_use(self, tool: str, run_id: int) -> bool:
        own = {call.detail.digest for calls in self._index(run_id).tools.by_task[tool].values() for call in calls}
        return bool(self._journal.digests("tool", tool, after=run_id, before=self._run.id) - own)


def recorded_outcome(span: Span) -> Json:
    """What the world answered, under any edit."""
    outcome: Json = span.run.store.value(span.detail.original) if span.detail.original else span.outcome
    return outcome


def cut_at(run: Run, task: TaskEntry | None, span: Span | None) -> Cut:
    """The cut for a fresh try from a span, or from a task that may not have begun."""
    inside = set(span.ancestors()) if span else set()
    first = span.id if span else len(run.spans) + 1

    def is_earlier(other: TaskEntry) -> bool:
        if task and other.crew is task.crew:
            return other.number < task.number
        return other.span is not None and other.span.id < first and other.span not in inside

    earlier = {other for other in run.tasks if is_earlier(other)}
    keys = [
        before.detail.key
        for before in run.spans[: first - 1]
        if before.kind in EFFECTS and before not in inside and (before.task is None or before.task.span in inside)
    ]
    label = span.label if span else task.label if task else ""
    return Cut(label, frozenset(other.place for other in earlier), frozenset(keys))


def _may_be_served(span: Span) -> bool:
    """A failure is part of the story only if the crew got over it. A tool's is always an answer to the model."""
    if span.kind == "tool" or not (span.failed or span.detail.original) or not recorded_outcome(span)["error"]:
        return True
    if span.detail.original:
        return False
    task = span.task.span if span.task else None
    if task is None:
        return span.run.status == "finished"
    later = (other for other in task.descendants() if other.id > span.id and other.kind == "model")
    return any(other.exited is not None and not other.failed for other in [task, *later])


def _comes_before(earlier: Span, later: Span) -> bool:
    """By the crew's structure, since stepping runs parallel branches one at a time."""
    ours, theirs = ([*reversed(list(span.ancestors())), span] for span in (earlier, later))
    fork = next(((a, b) for a, b in zip(ours, theirs, strict=False) if a is not b), None)
    if fork is None:
        return True
    first, second = fork
    if first.id > second.id or not first.done_by(second.entered):
        return False
    between = [span for span in first.run.children[first.parent_id] if first.id <= span.id <= second.id]
    if first.parent and first.parent.kind in ("task", "delegation"):
        return not all(span.kind in ("tool", "delegation") for span in between)
    return not all(span.kind == "task" and span.task and span.task.outline.get("is_async") for span in between)
