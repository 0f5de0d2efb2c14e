"""Opening a .crewrun file. It may come from anyone, so all of it is checked, and none of it is run."""

from __future__ import annotations

import json
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import msgspec

from ..runs.errors import DebuggerError
from ..runs.hashing import FOLDER_MARK
from ..runs.plan import Engine, Plan, TargetKind
from ..runs.run import FORMAT, KEY_FORMAT, Run, Source
from ..runs.validation import MAX_DEPTH, check, check_outcome, check_request
from ..wire.collector import uncollected
from ..wire.entries import Entry
from ..wire.flow_facts import Steering
from ..wire.kinds import KINDS
from ..wire.protocol import ErrorInfo, Json, SpanInfo
from .journal import COLUMNS, Journal
from .notes import Section
from .recording_writer import without_private_parts
from .values import ValueRow, compact, row_hash

MAX_BYTES = 1024 * 1024 * 1024
_EDITED_VALUES = {"skip": None, "output": str, "request": dict, "result": Any} | Steering.__annotations__


class _StoredInfo(SpanInfo, total=False):
    notes: list[str]
    hosts: list[str]
    wrote_to: list[str]


class _StoredSpan(TypedDict):
    id: int
    parent: int | None
    kind: str
    name: str
    agent: str | None
    entered: int
    exited: int | None
    started: float | None
    ended: float | None
    source: Source
    edited: int
    failed: int
    prompt_tokens: int | None
    completion_tokens: int | None
    cost: float | None
    place: str
    key: str
    digest: str
    request: str
    outcome: str | None
    original: str | None
    info: _StoredInfo


class _StoredTarget(TypedDict):
    kind: TargetKind
    path: str
    folder: str
    engine: Engine
    argv: list[str]
    entry: NotRequired[Entry | None]  # since format 3


class _StoredEdit(TypedDict):
    what: Literal["skip", "output", "request", "result", "state", "state_after", "route"]
    task: str
    value: Any
    place: str
    key: str
    label: str


class _StoredPlan(TypedDict):
    target: _StoredTarget
    inputs: dict[str, Any]
    model: str | None
    edits: list[_StoredEdit]


class _StoredRun(TypedDict):
    id: int
    title: str
    created: float
    status: Literal["finished", "failed", "stopped", "interrupted"]
    error: ErrorInfo | None
    log: str
    plan: _StoredPlan
    label: NotRequired[str]  # these two since format 3
    trace_id: NotRequired[Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{32}$")] | None]


class _StoredValue(TypedDict):
    hash: str
    after: str | None
    value: Any


class _Recording(TypedDict):
    crewrun: int
    run: _StoredRun
    spans: list[_StoredSpan]
    pieces: list[_StoredValue]
    notes: NotRequired[list[tuple[Section, str, Any]]]  # since format 2


@uncollected()
def read_recording(path: Path) -> Run:
    """The run, in a journal of its own in memory."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DebuggerError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for a recording.")
        data = json.loads(path.read_bytes())
    except OSError as error:
        raise DebuggerError(f"{path} can't be read: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        raise DebuggerError(f"{path}:{error.lineno}: not a whole recording: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise DebuggerError(f"{path} is not a recording.") from None
    if not isinstance(data, dict) or not isinstance(data.get("crewrun"), int):
        raise DebuggerError(f"{path} is not a recording. `crewtui export -o x.crewrun` makes one.")
    if data["crewrun"] > FORMAT:
        raise DebuggerError(f"{path} has format {data['crewrun']}, from a newer crewtui. Upgrade to open it.")
    try:
        return _checked_run(data)
    except (ValueError, TypeError, KeyError, IndexError, OverflowError, DebuggerError) as error:
        raise DebuggerError(f"{path} is damaged: {error}") from None


def _checked_run(data: Json) -> Run:
    check(data, _Recording, "file")
    head, spans, notes = data["run"], data["spans"], data.get("notes", [])
    check([value for section, _, value in notes if section != "kept"], list[str | None], "notes")
    # Hashes are worked out again. Otherwise a file could put its own value in the journal under another value's hash.
    renamed: dict[str | None, str | None] = {None: None}
    values: list[ValueRow] = []
    for stored in data["pieces"]:
        body = compact(without_private_parts(stored["value"]))
        previous = renamed[stored["after"]]
        renamed[stored["hash"]] = new_hash = row_hash(previous, body)
        values.append((new_hash, previous, body))
    _check_tree(spans)
    for span in spans:
        for column in ("request", "outcome", "original"):
            span[column] = renamed[span[column]]
        span["info"].pop("write_id", None)
        span["origin"], span["info"] = 0, json.dumps(span["info"])
    plan = Plan.from_json(head["plan"] | {"base": None, "cut": None, "sample": None, "batch": None})
    plan = replace(plan, target=replace(plan.target, python=None))
    _check_edits(plan)
    journal = Journal(None)
    draft = Run(head["id"], plan, journal, head["title"], head["created"], head["id"], head["created"])
    draft.status, draft.error, draft.log = head["status"], head["error"], head["log"]
    draft.format, draft.folder = min(max(data["crewrun"], 1), KEY_FORMAT), FOLDER_MARK
    draft.label, draft.trace_id = head.get("label", ""), head.get("trace_id")
    run = journal.load_whole(journal.adopt(draft, map(itemgetter(*COLUMNS), spans), values, notes).id)
    _check_values(run)
    return run


def _check_values(run: Run) -> None:
    """Spans that have the same values are checked once."""
    checked = set()
    for span in run.spans:
        detail = span.detail
        if (
            same := (span.kind, span.failed, not span.exited, detail.request, detail.outcome, detail.original)
        ) in checked:
            continue
        checked.add(same)
        check_request(span.kind, span.request)
        for reference in filter(None, [detail.outcome, detail.original]):
            check_outcome(span.kind, run.store.value(reference))
        if span.failed != (span.outcome["error"] is not None) or (span.exited and not detail.outcome):
            raise ValueError(f"span {span.id} has lost its outcome")


def _check_tree(spans: list[Any]) -> None:
    moments = [span[key] for span in spans for key in ("entered", "exited") if span[key] is not None]
    if len(set(moments)) < len(moments) or not all(0 <= moment < 100 * len(moments) + 10_000 for moment in moments):
        raise ValueError("its spans' order is broken")
    depths = [0]
    for number, span in enumerate(spans, 1):
        if span["id"] != number or not 0 <= (span["parent"] or 0) < number or span["parent"] == 0:
            raise ValueError(f"span {number} is out of place")
        depths.append(depths[span["parent"] or 0] + 1)
        if depths[-1] > MAX_DEPTH:
            raise ValueError(f"span {number} is nested past the limit of {MAX_DEPTH}")


def _check_edits(plan: Plan) -> None:
    editable = {field for kind in KINDS.values() for field in kind.editable}
    for edit in plan.edits:
        check(edit.value, _EDITED_VALUES[edit.what], "edit")
        if edit.what == "request" and edit.value.keys() - editable:
            raise ValueError("an edit changes what can't be edited")
