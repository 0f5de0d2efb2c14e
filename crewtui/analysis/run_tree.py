"""The runs of a journal, laid out as the trees that they form."""

from __future__ import annotations

import time
from collections.abc import Iterator

from ..store.journal import RunSummary
from . import words


def run_tree(runs: list[RunSummary]) -> Iterator[tuple[str, RunSummary]]:
    """Each run with the lines that lead to it, newest tree first. A run's latest replay stays in its column."""
    known = {run.id for run in runs}
    children: dict[int | None, list[RunSummary]] = {}
    for run in runs:
        children.setdefault(run.parent if run.parent in known else None, []).append(run)
    pending = [("● ", "", root) for root in reversed(children.get(None, []))]
    while pending:
        lead, indent, run = pending.pop()
        yield lead, run
        latest, *others = children.get(run.id, [None])
        pending += [(f"{indent}↳ ", indent, latest)] if latest else []
        pending += [(f"{indent}├ ↳ ", f"{indent}│ ", other) for other in others if other]


def describe(run: RunSummary) -> str:
    plan = run.plan
    parts = [time.strftime("%b %d %H:%M", time.localtime(run.created)), run.title]
    if plan.sample:
        parts.append(f"sample of {plan.sample.task.removesuffix('#1')} in run {run.parent}")
    elif run.parent:
        parts.append(f"from {run.parent}" + (f", afresh at {plan.cut.label}" if plan.cut else ""))
    parts += [words.count(len(plan.edits), "edit")] if plan.edits else []
    return words.preview(" · ".join([*parts, *filter(None, [plan.model])]))
