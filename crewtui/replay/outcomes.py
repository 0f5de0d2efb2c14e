"""A verdict, and the ones that hand a span a result in place of running it: a recorded one, or a stand-in."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from ..runs.hashing import with_folder_moved
from ..runs.plan import Edit
from ..runs.run import Source, Span
from ..wire.protocol import Json
from .writes import write_id

STUB_RESULT = "Done. It succeeded."
LOST_RESULT = "The call was made, but its result was not recorded."
# The fields of `info` that a served span copies from its record.
_INHERITED = ("hosts", "wrote_to", "opaque", "stand_in", "read_failed", "cannot_redo", "served_whole")


@dataclass(slots=True)
class Verdict:
    source: Source
    outcome: Json | None = None  # None lets the span do its work
    record: Span | None = None  # the earlier call that it is served from, or that it takes the place of
    edit: Edit | None = None
    note: str = ""
    redo: bool = False  # a tool runs as well, for what it does to the program's objects
    info: Json = field(default_factory=dict)  # to add to the span's

    @property
    def is_live(self) -> bool:
        return self.source == "live"


def answered(result: Any) -> Json:
    return {"result": result, "error": None}


def from_record(span: Span, record: Span, info: Json, note: str) -> Verdict:
    """`info` is added to what the span takes over from the record."""
    info = {key: value for key, value in record.info.items() if key in _INHERITED} | info
    outcome = _outcome_for(span, record)
    observed = outcome.get("observed", {})
    redo = bool(observed.get("changed_objects"))
    if redo and (info.get("cannot_redo") or observed.get("opaque")):
        redo, info["objects_not_restored"] = False, True
    return Verdict("reused", outcome, record, note=note, redo=redo, info=info)


def stand_in(span: Span, source: Span | None, replaced: Span | None, reason: str) -> Verdict:
    """The write is not made. The program gets the result of `source`, or is just told that it succeeded."""
    info: Json = {"writes": True, "stand_in": True}
    result = STUB_RESULT if span.kind == "tool" else None
    outcome, note = answered(result), f"not run, and told that it succeeded: {reason}"
    if source and not source.detail.outcome:
        outcome, note = answered(result and LOST_RESULT), f"taken as done, though {reason}"
        info["write_id"] = write_id(source)
    elif source and span.kind != "disk" and not source.observed.get("unservable"):
        outcome = {key: _outcome_for(span, source)[key] for key in ("result", "error")}
        note = f"not run, and given an earlier call's result: {reason}"
    return Verdict("reused", outcome, replaced, note=note, info=info)


def _outcome_for(span: Span, record: Span) -> Json:
    outcome = record.recorded_outcome
    if record.run.folder in ("", span.run.folder):
        return outcome
    moved: Json = json.loads(with_folder_moved(json.dumps(outcome), record.run.folder, span.run.folder))
    return moved
