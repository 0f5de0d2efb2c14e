"""What a list of runs shows and searches, kept beside each run so that no span need be read."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass, field

from ..runs.costs import is_paid_for, total_cost
from ..runs.plan import Plan
from ..runs.result import final_result, run_inputs
from ..runs.run import Run, Status
from ..wire.protocol import Json
from .database import Database

_decode = json.JSONDecoder().raw_decode  # for a short text, json.loads takes three times as long


@dataclass(frozen=True)
class Listing:
    """A run's work in brief. It can always be worked out again from its spans."""

    inputs: Json = field(default_factory=dict)
    result: str = ""  # or the message of its error
    cost: float | None = 0.0  # of its live calls; None if a price is unknown
    change: str = ""  # for a replay, where its first live call was, and why


@dataclass
class RunSummary:
    read_plan: Callable[[str], Plan]  # few of those who list many runs need their plans
    id: int
    parent: int | None
    root: int
    status: Status
    created: float
    title: str
    is_sample: bool  # it is one of a batch: a sample, a case of a suite, or a try of a bisection
    format: int
    label: str
    trace_id: str | None
    cost: float | None
    change: str | None  # None until the run is in the catalog
    stored_inputs: str | None
    stored_plan: str

    @functools.cached_property
    def plan(self) -> Plan:
        return self.read_plan(self.stored_plan)

    @property
    def inputs(self) -> Json:
        inputs: Json = _decode(self.stored_inputs or "{}")[0]
        return inputs


def listing_of(run: Run) -> Listing:
    live = [span for span in run.spans if span.source == "live" and span.traits.served and span.started is not None]
    cost = total_cost(span.cost for span in live if is_paid_for(span))
    first = next((span for span in live if "why_live" in span.info), None) if run.plan.base else None
    change = f"{first.task.label if first.task else first.label}: {first.info['why_live']}" if first else ""
    return Listing(run_inputs(run), run.error["message"] if run.error else final_result(run)["raw"], cost, change)


def enter_in_catalog(database: Database, run: Run, listing: Listing) -> None:
    searched = [run.label, run.title, run.trace_id or "", *_texts(listing.inputs), listing.result]
    text = "\n".join(map(as_searched, searched))
    row = (run.id, listing.cost, _storable(listing.change), json.dumps(listing.inputs), text)
    database.change("INSERT OR REPLACE INTO catalog VALUES (?, ?, ?, ?, ?)", row)


def as_searched(text: str) -> str:
    """Case and spacing don't matter."""
    return _storable(" ".join(text.casefold().split()))


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode().replace("\0", " ")


def _texts(value: object, name: str = "") -> list[str]:
    """Each input as `name=value`, as lists show it."""
    if isinstance(value, dict):
        return [text for key, part in value.items() for text in _texts(part, f"{key}=")]
    if isinstance(value, list):
        return [text for part in value for text in _texts(part, name)]
    return [name + (value if isinstance(value, str) else json.dumps(value))]
