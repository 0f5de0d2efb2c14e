"""A .crewrun file: one run as JSON, free of keys, which opens anywhere and runs no code when it does."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..wire.messages import Json
from ..wire.secrets import Secrets, with_bare_marks
from . import shapes
from .edits import EDITABLE
from .errors import DebuggerError
from .journal import COLUMNS, Journal
from .pieces import Piece, piece_hash
from .plan import Plan, Target
from .run import Run
from .targets import entry_file, environment

FORMAT = 1
MAX_BYTES = 1024 * 1024 * 1024

_NULL = type(None)
_NUMBER, _INTEGER, _TEXT = (int, float, _NULL), (int, _NULL), (str, _NULL)
_SPAN = dict.fromkeys(["kind", "name", "source", "place", "key", "digest", "request"], str) | {
    **dict.fromkeys(["id", "entered", "edited", "failed"], int),
    **dict.fromkeys(["parent", "exited", "prompt_tokens", "completion_tokens"], _INTEGER),
    **dict.fromkeys(["started", "ended", "cost"], _NUMBER),
    **dict.fromkeys(["agent", "outcome", "original"], _TEXT),
    "info": shapes.INFO,
}
_EDIT = {**dict.fromkeys(["what", "task", "place", "key", "label"], str), "value": object}
_PLAN = {"target": {"kind": str, "path": str, "folder": str, "engine": str, "argv": [str]}, "edits": [_EDIT]}
_RUN = {"id": int, "title": str, "created": (int, float), "status": str, "error": (shapes.ERROR, _NULL), "log": str}
_FILE = {
    "run": _RUN | {"plan": _PLAN | {"inputs": dict, "model": _TEXT}},
    "spans": [_SPAN],
    "pieces": [{"hash": str, "after": _TEXT, "value": object}],
}


def scrubber(run: Run) -> Secrets:
    """The journal has no key that was known at the time. This also catches those that are known now."""
    return Secrets(environment(run.plan.target) if Path(run.plan.target.folder).is_dir() else os.environ)


def write_recording(run: Run, path: Path) -> None:
    journal, secrets = _journal_of(run), scrubber(run)
    renamed: dict[str | None, str | None] = {None: None}
    pieces = {}
    for stored_hash, previous, body in _in_chain_order(journal.pieces.of_run(run.id)):
        body = secrets.scrub_for_good(body)
        renamed[stored_hash] = new_hash = piece_hash(renamed[previous], body)
        pieces[new_hash] = {"hash": new_hash, "after": renamed[previous], "value": json.loads(body)}
    spans = [dict(zip(COLUMNS, row, strict=True)) for row in journal.span_rows(run.id)]
    for span in spans:
        span |= {column: renamed[span[column]] for column in ("request", "outcome", "original")}
        span["info"] = {key: value for key, value in json.loads(span["info"]).items() if key != "path"}
        del span["origin"]
    folder = Path(run.plan.target.folder)
    folder = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else Path()
    plan = replace(run.plan, target=replace(run.plan.target, folder=str(folder), python=None), base=None, cut=None)
    status = "interrupted" if run.status == "running" else run.status
    head = {"id": run.id, "title": run.title, "created": run.created, "status": status, "error": run.error}
    head |= {"log": run.log, "plan": plan.to_json()}
    # A line for each span and piece, so that a recording kept in git diffs well.
    span_lines, piece_lines = (",\n".join(map(json.dumps, items)) for items in (spans, pieces.values()))
    parts = [f'"crewrun": {FORMAT}', f'"run": {json.dumps(head)}']
    parts += [f'"spans": [\n{span_lines}\n]', f'"pieces": [\n{piece_lines}\n]']
    write_whole(path, secrets.scrub_for_good("{" + ",\n".join(parts) + "}\n"))


def write_whole(path: Path, text: str) -> None:
    """The file is replaced only once all of it is written."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(text.encode(errors="replace"))
        draft.replace(path)
    except OSError as error:
        raise DebuggerError(f"{path} can't be written: {error.strerror}.") from None
    finally:
        if draft.exists():
            draft.unlink()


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


def bring_in(run: Run, journal: Journal, target: Target | None, apart: bool = False) -> Run:
    """Copy a recording into the project's journal, to be replayed. It may not choose code outside this directory.

    A run that is there already is used again, so that its tree remembers what its replays have sent. With `apart`,
    for a replay that can send nothing, the recording is judged by itself.
    """
    source = _journal_of(run)
    if source is journal:
        return run
    if target is None:
        recorded = run.plan.target
        choices = [replace(recorded, folder=os.path.normpath(Path.cwd() / folder)) for folder in (recorded.folder, ".")]
        target = next(filter(_lies_here, choices), None)
    if target is None:
        where = os.path.normpath(Path(run.plan.target.folder, run.plan.target.path))
        raise DebuggerError(f"the recording is of {where}, which is not in this directory. Name it with --target.")
    for known in map(journal.load, [] if apart else journal.created_at(run.created)):
        same_crew = (known.plan.target.folder, known.plan.target.path) == (target.folder, target.path)
        if same_crew and known.status != "running" and _contents(known) == _contents(run):
            return known
    moved = replace(run, plan=replace(run.plan, target=target))
    return journal.adopt(moved, source.span_rows(run.id), source.pieces.of_run(run.id))


def _contents(run: Run) -> list[tuple[str, str]]:
    return [(span.detail.key, with_bare_marks(json.dumps(span.outcome))) for span in run.spans]


def _lies_here(target: Target) -> bool:
    file, here = entry_file(target), Path.cwd().resolve()
    inside = [Path(target.folder).resolve(), file.resolve()] if file else []
    return bool(inside) and all(path.is_relative_to(here) and "site-packages" not in path.parts for path in inside)


def _journal_of(run: Run) -> Journal:
    assert isinstance(run.store, Journal)
    return run.store


def _in_chain_order(pieces: list[Piece]) -> list[Piece]:
    followers: dict[str | None, list[Piece]] = {}
    for piece in pieces:
        followers.setdefault(piece[1], []).append(piece)
    ordered = list(followers.get(None, []))
    for piece in ordered:
        ordered += followers.get(piece[0], [])
    return ordered


def _checked_run(data: Json) -> Run:
    shapes.check(data, _FILE, "file")
    head, spans = data["run"], data["spans"]
    # Hashes are worked out again: a file that named its own could plant a value in the journal under another's.
    renamed: dict[str | None, str | None] = {None: None}
    pieces: list[Piece] = []
    for piece in data["pieces"]:
        body, previous = json.dumps(piece["value"], separators=(",", ":")), renamed[piece["after"]]
        renamed[piece["hash"]] = new_hash = piece_hash(previous, body)
        pieces.append((new_hash, previous, body))
    _check_tree(spans)
    for span in spans:
        span |= {column: renamed[span[column]] for column in ("request", "outcome", "original")}
        span |= {"origin": 0, "info": json.dumps(span["info"])}
    plan = Plan.from_json(head["plan"] | {"base": None, "cut": None, "sample": None})
    plan = replace(plan, target=replace(plan.target, python=None))
    _check_plan(plan, head["status"])
    journal = Journal(None)
    draft = Run(head["id"], plan, journal, head["title"], head["created"], head["id"], head["created"])
    draft.status, draft.error, draft.log = head["status"], head["error"], head["log"]
    run = journal.adopt(draft, [[span[column] for column in COLUMNS] for span in spans], pieces)
    for span in run.spans:
        shapes.check_enter(span.kind, span.request)
        for reference in filter(None, [span.detail.outcome, span.detail.original]):
            shapes.check_outcome(span.kind, journal.value(reference))
        if span.failed != (span.outcome["error"] is not None) or (span.exited and not span.detail.outcome):
            raise ValueError(f"span {span.id} has lost its outcome")
    return run


def _check_tree(spans: list[Any]) -> None:
    moments = [span[key] for span in spans for key in ("entered", "exited") if span[key] is not None]
    if len(set(moments)) < len(moments) or not all(0 <= moment < 100 * len(moments) + 10_000 for moment in moments):
        raise ValueError("its spans' order is broken")
    depths = [0]
    for number, span in enumerate(spans, 1):
        if span["id"] != number or not 0 <= (span["parent"] or 0) < number or span["parent"] == 0:
            raise ValueError(f"span {number} is out of place")
        depths.append(depths[span["parent"] or 0] + 1)
        if depths[-1] > shapes.MAX_DEPTH or span["source"] not in ("live", "reused", "cached", "given", "skipped"):
            raise ValueError(f"span {number} is not one that a run can have")


def _check_plan(plan: Plan, status: str) -> None:
    if status not in ("finished", "failed", "stopped", "interrupted"):
        raise ValueError(f"{status!r} is not a status")
    if plan.target.engine not in ("builtin", "crewai") or plan.target.kind not in (
        "crew_file",
        "script",
        "function",
        "jsonc",
    ):
        raise ValueError("its target is of no known kind")
    editable = {field for fields in EDITABLE.values() for field in fields}
    for edit in plan.edits:
        shapes.check(edit.value, {"skip": _NULL, "output": str, "request": dict, "result": object}[edit.what], "edit")
        if edit.what == "request" and edit.value.keys() - editable:
            raise ValueError("an edit changes what can't be edited")
