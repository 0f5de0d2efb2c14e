"""Making sure that a write happens only once, by tracking the writes that a tree's runs have made."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from ..runs.run import Run, Span, task_place
from ..wire.names import plain_name
from ..wire.stamps import PATH_SORTS
from .declarations import subject_of
from .effects import Effects, hosts_of, is_named_like_a_read
from .format_1 import identities_in_export
from .history import History, really_ran
from .kickoffs import Kickoffs, wording
from .order import comes_before
from .rules import Facts

CallIdentity = tuple[str, str, str]  # a span's kind, name and digest


class _Made:
    """The writes that one earlier run made or was served."""

    def __init__(self, run: Run, effects: Effects) -> None:
        self.run = run
        calls = (span for span in run.spans if span.traits.may_write and _is_real(span))
        # Leave out a sample's served writes. They would make it look as if it had got this far itself.
        self.spans = [
            span for span in calls if effects.writes(span) and not (run.plan.sample and span.source != "live")
        ]
        self.ids = {write_id(span) for span in self.spans}
        self.by_call: dict[CallIdentity, list[Span]] = defaultdict(list)
        self.by_key = {span.detail.key: span for span in self.spans}
        self.by_task: dict[str, list[Span]] = defaultdict(list)
        exported = identities_in_export(run)
        for span in self.spans:
            self.by_task[task_place(span)].append(span)
            for digest in {span.detail.digest, *([exported[span].digest] if span in exported else [])}:
                self.by_call[span.kind, span.name, digest].append(span)
        # The writes that the new run has not reached yet.
        self.unmet = [span for span in self.spans if not _is_inside_finished_tool(span)]


class Writes:
    def __init__(self, run: Run, history: History, effects: Effects, doubt: Callable[[Span, Span], str]) -> None:
        self._run, self._history, self._effects, self._doubt = run, history, effects, doubt
        self._made_by = functools.cache(lambda run_id: _Made(history.load(run_id), effects))
        self._appends_by = functools.cache(lambda run_id: _appends(history.load(run_id)))
        self._kickoffs = Kickoffs()
        self._used: set[str] = set()  # the ids of the writes that have served a call of this run
        self._replaced: set[str] = set()  # the ids of the writes that the user has chosen to replace with another
        self._own: list[Span] = []
        self._own_by_call: dict[CallIdentity, Span] = {}
        self._overridden: list[Span] = []  # writes whose result a person supplied
        self._unknown_to: dict[int, tuple[int, list[Span]]] = {}

    def facts(self, span: Span) -> tuple[Facts, Span | None]:
        """The facts about a write, and the earlier write that it repeats or replaces."""
        in_place = self._available(span, (made.by_key.get(span.detail.key) for made in self._tree()))
        if in_place and all(each.detail.outcome for each in in_place) and not self._objection(span, in_place[0]):
            return Facts(writes=True, recorded=True), in_place[0]  # the usual case, which needs no search
        identical = self._identical(span)
        finished = [each for each in identical if each.detail.outcome]
        for begun in (each for each in in_place or identical if not each.detail.outcome):
            if write_id(begun) not in self._replaced and not any(each.run.id > begun.run.id for each in finished):
                return Facts(writes=True, unfinished=True), begun
        if finished:
            doubts = ((self._objection(span, each), each) for each in finished)
            doubt, record = first = next(doubts)
            if doubt:
                doubt, record = next((pair for pair in doubts if not pair[0]), first)
            return Facts(writes=True, recorded=True, doubt=doubt), record
        if not (reason := self._may_repeat(span)):
            return Facts(writes=True), None
        if replaced := self._replaced_by(span):
            reason = f"an earlier run has already called {'it' if replaced.name == span.name else replaced.name}"
            reason += _where(replaced, span)
        elif twin := self._own_by_call.get(_call(span)):
            reason = f"this run has already made this very call{_where(twin, span)}"
        return Facts(writes=True, may_repeat=reason), replaced

    def earlier_appends(self, span: Span) -> Iterator[Span]:
        for run in filter(self._history.tree.serves, self._history.tree.runs):
            yield from self._appends_by(run.id).get(span.name, ())

    def note(self, span: Span, record: Span | None, served: bool, redo: bool = False) -> None:
        """Note a write that this run is making or being served.

        `record` is the earlier write that it repeats or replaces.
        """
        if record:
            inside = () if redo else record.descendants()  # a tool that runs again will come to those by itself
            ids = {write_id(each) for each in (record, *inside)}
            (self._used if served or _call(record) in self._calls(span) else self._replaced).update(ids)
        if _is_real(span):
            self._own.append(span)
            self._own_by_call |= dict.fromkeys(self._calls(span), span)

    def note_override(self, span: Span) -> None:
        self._overridden.append(span)

    def written_before(self, read: Span, record: Span, to_its_host: bool = False) -> Span | None:
        """A write of this run that precedes the read and may change its result, and that `record` doesn't reflect."""
        if not (self._own or self._overridden):
            return None
        looked_at, unknown = self._unknown_to.get(record.run.id, (0, []))
        if looked_at < len(self._own):
            known = self._made_by(record.run.id).ids
            unknown = unknown + [write for write in self._own[looked_at:] if write_id(write) not in known]
            self._unknown_to[record.run.id] = len(self._own), unknown
        writes = [*unknown, *(write for write in self._overridden if write.detail.origin > record.run.id)]
        looked_at_hosts = set(hosts_of(record))
        if to_its_host:
            writes = [
                each for each in writes if looked_at_hosts & set(hosts_of(each)) and not is_named_like_a_read(each)
            ]
        affecting = (write for write in writes if _may_affect(write, record, looked_at_hosts))
        return next((write for write in affecting if comes_before(write, read)), None)

    def _tree(self) -> Iterator[_Made]:
        return (self._made_by(run.id) for run in self._history.tree.runs)

    def _calls(self, span: Span) -> list[CallIdentity]:
        old = self._history.old_identities.get(span)
        return list(dict.fromkeys([_call(span), *([(span.kind, old.name, old.digest)] if old else [])]))

    def _identical(self, span: Span) -> list[Span]:
        """The unused earlier writes with this same request, from anywhere in their run.

        Those from this place come first.
        """
        found = (each for made in self._tree() for call in self._calls(span) for each in made.by_call.get(call, ()))
        ours = self._available(span, found)
        return sorted(ours, key=lambda each: (each.detail.key != span.detail.key, task_place(each) != task_place(span)))

    def _available(self, span: Span, writes: Iterable[Span | None]) -> list[Span]:
        unused = (each for each in writes if each and write_id(each) not in self._used)
        return [each for each in unused if not self._kickoffs.are_different_turns(span, each)]

    def _objection(self, span: Span, record: Span) -> str:
        return self._doubt(span, record) or ("a later run has used it differently" if self._overwritten(record) else "")

    def _overwritten(self, record: Span) -> bool:
        """Whether something else was written to its target after the last run that had this write."""
        holder = max((made for made in self._tree() if write_id(record) in made.ids), key=lambda made: made.run.id)
        later = (each for made in self._tree() if made.run.id > holder.run.id for each in made.spans)
        same_target = (each for each in later if each.source == "live" and subject_of(each) == subject_of(record))
        return any(_call(each) not in holder.by_call and write_id(each) not in self._used for each in same_target)

    def _may_repeat(self, span: Span) -> str:
        if self._run.plan.sample:
            return "each sample would run it"
        if self._run.plan.is_batch:
            return "every case or try would make this write"
        tree = list(self._tree())
        if tree and min(tree, key=lambda made: made.run.id).run.plan.batch:
            return "this is a case of a suite, and it has not made this write"
        if any(made.run.imported for made in tree):
            return "the run was recorded elsewhere, and this write is not in it"
        # Format 1 didn't record what a program sent outside its tools.
        unseen = span.kind == "request" and not span.enclosing("tool")
        wrote = any(made.spans or (unseen and made.run.format == 1) for made in tree)
        if wrote and not all(self._lies_beyond(span, made) for made in tree):
            return "an earlier run has got this far, and may have done the same in another way"
        return ""

    def _lies_beyond(self, span: Span, made: _Made) -> bool:
        """Whether the earlier run ended before it reached this span."""
        if _went_past(made.run, span):
            return False
        made.unmet = [each for each in made.unmet if not (self._is_settled(each) or _call(each) in self._own_by_call)]
        return all(self._is_in_another_open_task(each, span) for each in made.unmet)

    def _is_settled(self, write: Span) -> bool:
        return (name := write_id(write)) in self._used or name in self._replaced

    def _is_in_another_open_task(self, write: Span, span: Span) -> bool:
        """Whether the write belongs to a parallel task that has not ended, and so may still make it."""
        if write.task is None or task_place(write) == task_place(span):
            return False
        twins = (task for task in self._run.tasks if wording(task) == wording(write.task))
        return any(task.outline.get("is_async") and not _has_ended(task.span) for task in twins)

    def _replaced_by(self, span: Span) -> Span | None:
        """The closest write of the same kickoff that nothing in this run has matched."""
        today = functools.cache(lambda: set(map(wording, self._run.tasks)))

        def candidates(made: _Made) -> Iterator[Span]:
            moved = (each for each in made.spans if each.task and wording(each.task) not in today())
            for each in itertools.chain(made.by_task.get(task_place(span), ()), moved):
                is_free = each.kind == span.kind and not self._is_settled(each) and each.detail.outcome
                if is_free and self._kickoffs.may_replace(span, each):
                    yield each

        for made in self._tree():
            alike = (each for each in candidates(made) if subject_of(each) == subject_of(span))
            renamed = (each for each in candidates(made) if each.kind == "tool" and not _is_on_offer(each, span))
            if found := next(alike, None) or next(renamed, None):
                return found
        return None


def write_id(span: Span) -> str:
    """Names one real write. Each span that has been served that write has the same id."""
    return str(span.info.get("write_id") or f"{span.detail.origin}:{span.detail.key}")


def _where(other: Span, span: Span) -> str:
    if other.task is None:
        return ""
    return " in this task" if task_place(other) == task_place(span) else f" in {other.task.label}"


def _call(span: Span) -> CallIdentity:
    return span.kind, span.name, span.detail.digest


def _is_real(span: Span) -> bool:
    """Whether the span stands for a write that was really made.

    A stand-in does only if the user said that an unfinished write was done.
    """
    return really_ran(span) and span.source != "cached" and (not span.info.get("stand_in") or "write_id" in span.info)


def _appends(run: Run) -> dict[str, list[Span]]:
    found: dict[str, list[Span]] = defaultdict(list)
    for span in run.spans:
        if span.kind == "disk" and span.exited is not None and not span.failed:
            found[span.name].append(span)
    return found


def _is_inside_finished_tool(span: Span) -> bool:
    return any(each.kind == "tool" and each.exited is not None for each in span.ancestors())


def _may_affect(write: Span, read: Span, looked_at: set[str]) -> bool:
    """Whether a write may change what a read finds. If the hosts of both are known, they must share one."""
    written = hosts_of(write)
    if write.name == read.name:
        return True
    if read.kind != "tool":
        return not looked_at.isdisjoint(written) or (write.kind == "tool" and not written)
    read_files = any(name.partition(":")[0] in PATH_SORTS for name in read.observed.get("read", ()))
    if read_files or read.info.get("opaque") or read.run.format == 1:
        return True
    if looked_at:
        return not written or not looked_at.isdisjoint(written)
    return write.kind == "tool" and not written and read.info.get("effect") == "reads"


def _went_past(run: Run, span: Span) -> bool:
    if run.status == "finished" and not run.plan.sample:
        return True
    if task := span.task:
        if twin := next((each for each in run.tasks if each.place == task.place), None):
            return _has_ended(twin.span)
        later = (each for each in span.run.tasks[task.number :] if each.crew is task.crew)
        return bool({each.place for each in later} & {each.place for each in run.tasks if each.span})
    frame = span.enclosing("flow")
    if frame and any(
        each.kind == "flow" and each.detail.key == frame.detail.key and _has_ended(each) for each in run.spans
    ):
        return True
    return sum(task.span is not None for task in run.tasks) > sum(task.span is not None for task in span.run.tasks)


def _has_ended(span: Span | None) -> bool:
    return span is not None and span.exited is not None and not span.failed


def _is_on_offer(tool: Span, call: Span) -> bool:
    """Whether the earlier tool is still offered. A task's own tools show only in its model's request."""
    names = [name for crew in call.run.crews for agent in crew.request["agents"] for name in agent["tools"]]
    asked = next((each for each in reversed(call.run.children[call.parent_id]) if each.kind == "model"), None)
    name = tool.info.get("facts", {}).get("offered_as", tool.name)
    return plain_name(name) in map(plain_name, [*names, *(asked.tool_names if asked else [])])
