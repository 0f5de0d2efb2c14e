"""The runs of a journal, laid out as the trees that they form."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator

from ..store.journal import RunSummary
from ..wire.protocol import Json
from . import words

_VALUE_WIDTH = 40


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


def run_listing(run: RunSummary) -> Json:
    """A row of `runs --json`."""
    return {
        "run_id": str(run.id),
        "parent": run.parent and str(run.parent),
        "status": run.status,
        "label": run.label or run.title,
        "inputs": run.inputs,
        "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(run.created))),
        "cost_usd": run.cost,
        **({"trace_id": run.trace_id} if run.trace_id else {}),
    }


def when_and_cost(run: RunSummary) -> str:
    """Of a fixed width, so that rows line up."""
    cost = "$?" if run.cost is None else words.money(run.cost)
    return f"{time.strftime('%b %d %H:%M', time.localtime(run.created))}  {cost:<7}"


def describe(run: RunSummary, parent: RunSummary | None = None) -> str:
    """What tells it from the others: its label and inputs, or what changed from a parent that is listed too."""
    if parent is None:
        origin = [f"from {run.parent}"] if run.parent else []
        parts = [run.label or run.title, *input_pairs(run.inputs), run.plan.model, *map(str, run.plan.edits), *origin]
    else:
        in_source = run.change or ("nothing changed" if run.status == "finished" else "")
        parts = [f"from {parent.id}", *(_changes(run, parent) or [in_source])]
    return words.preview(" · ".join(filter(None, parts)))


def described_tree(runs: list[RunSummary]) -> Iterator[tuple[str, RunSummary, str]]:
    by_id = {run.id: run for run in runs}
    return ((lead, run, describe(run, by_id.get(run.parent or 0))) for lead, run in run_tree(runs))


def _changes(run: RunSummary, parent: RunSummary) -> list[str]:
    """Those that the user asked for. Any other lies in the source, and shows in the first live call."""
    plan, before = run.plan, parent.plan
    old, new = ({(str(edit), json.dumps(edit.value)) for edit in each.edits} for each in (before, plan))
    dropped = {name for name, _ in old} - {name for name, _ in new}
    return [
        *input_pairs({name: value for name, value in plan.inputs.items() if before.inputs.get(name) != value}),
        *([f"model {plan.model}"] if plan.model != before.model else []),
        *sorted(name for name, _ in new - old),
        *(f"undid {name}" for name in sorted(dropped)),
        *([f"afresh at {plan.cut.label}"] if plan.cut else []),
    ]


def input_pairs(inputs: Json) -> list[str]:
    texts = {
        name: each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for name, each in inputs.items()
    }
    return [f"{name}={words.preview(text, _VALUE_WIDTH)}" for name, text in texts.items()]
