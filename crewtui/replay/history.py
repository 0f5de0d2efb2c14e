"""The other runs of a tree, and which of their results a new run may be given."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from ..runs.plan import Cut, Plan
from ..runs.run import Run, Span, task_place
from ..store.journal import Journal, RunSummary
from .format_1 import OldIdentities, identities_in_export


class Tree:
    """A tree's runs, in the order in which they are searched: the plan's ancestors, then the rest, newest first."""

    def __init__(self, journal: Journal, root: int | None, plan: Plan, own_id: int | None = None) -> None:
        self._journal, self._root = journal, root
        self._is_bisection = plan.is_bisection  # its tries must be independent, so no other run may serve them all
        self._by_id = {run.id: run for run in (journal.tree(root) if root else []) if run.id != own_id}
        self.ancestors = list(self._lineage(plan.base))
        self.ancestor_ids = {run.id for run in self.ancestors}
        self.runs = [*self.ancestors, *(run for run in self._by_id.values() if run.id not in self.ancestor_ids)]
        self.has_format_1 = any(run.format == 1 for run in self.runs)

    def cuts_below(self, run_id: int) -> list[Cut]:
        """The fresh tries that have been made of this run, or of its replays."""
        tries = (run for run in self.runs if not run.is_sample and run.id > run_id)
        return [run.plan.cut for run in tries if run.plan.cut and self._descends(run, run_id)]

    def kept_values(self) -> dict[str, list[Any]]:
        """The recorded clock readings, random values and ids, by key.

        The nearest run's list is used, unless another run has a longer list that begins with it.
        """
        by_run = self._journal.notes.of_tree(self._root, "kept") if self._root else {}
        merged: dict[str, list[Any]] = {}
        for run in self.runs:
            for key, values in by_run.get(run.id, {}).items() if self.serves(run) else ():
                if values[: len(known := merged.get(key, []))] == known:
                    merged[key] = values
        return merged

    def watchlist(self) -> dict[str, list[str]]:
        return self._journal.notes.merged(self._root, "watch") if self._root else {}

    def serves(self, run: RunSummary) -> bool:
        return run.id in self.ancestor_ids or not (run.is_sample or self._is_bisection)

    def _descends(self, run: RunSummary, ancestor: int) -> bool:
        return any(each.id == ancestor for each in self._lineage(run.parent))

    def _lineage(self, run_id: int | None) -> Iterator[RunSummary]:
        while run := self._by_id.get(run_id or 0):
            yield run
            run_id = run.parent


class History:
    def __init__(self, journal: Journal, run: Run) -> None:
        self.tree = Tree(journal, run.root, run.plan, run.id)
        self.old_identities = OldIdentities()
        self.load = functools.cache(journal.load_whole)
        self._by_key = functools.cache(self._index)
        self._serving = [run for run in self.tree.runs if self.tree.serves(run)]
        self._cuts_below = functools.cache(self.tree.cuts_below)
        plans = [(run.id, run.plan), *((each.id, each.plan) for each in self.tree.ancestors)]
        self._cuts = [(run_id, plan.cut) for run_id, plan in plans if plan.cut]

    @functools.cached_property
    def service_run(self) -> Run | None:
        """The tree's first run, if `record` or `watch` made it."""
        first = min(self.tree.runs, key=lambda run: run.id, default=None)
        return self.load(first.id) if first and first.label else None

    def records(self, span: Span) -> Iterator[Span]:
        """The earlier finished calls with this span's key, nearest first. Check each with `is_rejected`."""
        for run in self._serving:
            old = self.old_identities.get(span) if run.format == 1 else None
            key = old.key if old else span.detail.key
            if (found := self._by_key(run.id).get(key)) and _may_be_served(found):
                yield found

    def is_rejected(self, span: Span, record: Span) -> bool:
        """Whether the user has asked for a fresh try of this call since `record` was made."""
        if record.run.id in self.tree.ancestor_ids:
            cuts = [cut for run_id, cut in self._cuts if record.run.id < run_id]
        else:
            cuts = [cut for run_id, cut in self._cuts if record.detail.origin < run_id]
            cuts += self._cuts_below(record.run.id)
        if not cuts:
            return False
        old = self.old_identities.get(span)
        keys = [span.detail.key, *([old.key] if old else [])]
        return not all(any(cut.keeps(task_place(span), key) for key in keys) for cut in cuts)

    def stand_in_for(self, span: Span) -> Span | None:
        """What stood in for this very write when the case last ran. It does so again, so that nothing changes."""
        for run in self.tree.ancestors if span.run.plan.batch else ():
            found = self._by_key(run.id).get(span.detail.key)
            if found and found.detail.outcome:
                return found if found.info.get("stand_in") and not self.is_rejected(span, found) else None
        return None

    def counterpart(self, span: Span) -> Span | None:
        """The nearest earlier span in the same place, whatever its request."""
        for run in (self.load(each.id) for each in self.tree.ancestors):
            tasks = [task.span for task in run.tasks if task.span and task.place == task_place(span)]
            candidates = [*tasks, *tasks[0].descendants()] if tasks else (each for each in run.spans if not each.task)
            for candidate in candidates:
                if candidate.detail.place == span.detail.place and candidate.exited is not None:
                    return candidate
        return None

    def _index(self, run_id: int) -> dict[str, Span]:
        run = self.load(run_id)
        keys = {old.key: span for span, old in identities_in_export(run).items()}
        keys |= {span.detail.key: span for span in run.spans if not span.traits.container}
        return {key: span for key, span in keys.items() if really_ran(span)}


def really_ran(span: Span) -> bool:
    """Whether its result came from running it, in its own run or an earlier one, and not from a person."""
    return span.started is not None and (span.source not in ("given", "skipped") or bool(span.detail.original))


def live_seconds(call: Span) -> float:
    """How long it took when it was live. Only a batch's runs note that for the calls that they are served."""
    return float(call.info.get("took", (call.seconds or 0.0) - call.info.get("facts", {}).get("loading_seconds", 0.0)))


def was_cut_off(write: Span | None) -> bool:
    """Whether it never finished, and had got as far as writing. A tool may have been stopped just before that."""
    parts = [write, *write.descendants()] if write and not write.detail.outcome else []
    return any(each.info.get("writes") and each.source == "live" and each.started is not None for each in parts)


def _may_be_served(span: Span) -> bool:
    """A failure is served only if the crew carried on after it. A tool's always is, since the model reads it."""
    if not span.detail.outcome or span.info.get("stand_in"):
        return False
    if span.kind == "tool" or not (span.failed or span.detail.original) or not span.recorded_outcome["error"]:
        return True
    return not span.detail.original and was_got_over(span)


def was_got_over(failure: Span) -> bool:
    task = failure.task.span if failure.task else None
    if task is None:
        return failure.run.status == "finished"
    later = (other for other in task.descendants() if other.id > failure.id and other.kind == "model")
    return any(other.exited is not None and not other.failed for other in [task, *later])
