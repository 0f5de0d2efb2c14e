"""Every run of a project, with each span committed before its verdict is sent."""

from __future__ import annotations

import fcntl
import functools
import gc
import json
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path
from typing import IO, Any

from ..wire.collector import uncollected
from .database import Database
from .errors import DebuggerError
from .pieces import Piece, Pieces
from .plan import NEXT_RUN, Plan
from .run import Detail, Run, Span, Status

LISTED_COLUMNS = ["id", "parent", "kind", "name", "agent", "entered", "exited", "started", "ended"]
LISTED_COLUMNS += ["source", "edited", "failed", "prompt_tokens", "completion_tokens", "cost"]
DETAIL_COLUMNS = ["place", "key", "digest", "request", "outcome", "original", "origin", "info"]
COLUMNS = [*LISTED_COLUMNS, *DETAIL_COLUMNS]
_LONG_RUN = 10_000  # spans
_PAGE = 32  # details are read this many at a time
_TOOL_CALLS = """SELECT key, source = 'live' AND coalesce(json_extract(info, '$.effect'), 'writes') = 'writes'
    FROM spans WHERE run = ? AND kind = 'tool' AND started NOT NULL"""
_SAVE_SPAN = f"INSERT OR REPLACE INTO spans VALUES (?{', ?' * len(COLUMNS)})"


@dataclass(frozen=True)
class RunSummary:
    id: int
    parent: int | None
    status: Status
    created: float
    title: str
    is_sample: bool
    plan: Plan


class Journal:
    """With no folder it lives in memory, which is how an exported file is opened."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.database = Database(folder and folder / "journal.db")
        self.pieces = Pieces(self.database)
        self._locks: dict[int, IO[bytes]] = {}
        self._ended: dict[int, Run] = {}  # these no longer change, and each replay reads its ancestors again
        self._happened: set[int] = set()
        self._put_off: dict[Span, None] = {}
        self._detail_page = functools.lru_cache(256)(self._read_detail_page)

    def close(self) -> None:
        self.database.close()

    def value(self, reference: str) -> Any:
        return self.pieces.get(reference)

    def detail(self, run_id: int, span_id: int) -> Detail:
        page, index = divmod(span_id - 1, _PAGE)
        with self.database.lock:
            details = self._detail_page(run_id, page)
        if index >= len(details):
            raise DebuggerError(f"run {run_id} has been pruned.")
        return details[index]

    def begin(self, plan: Plan, title: str, scrub: Callable[[str], str]) -> Run:
        """A new run, locked for as long as this process is at it. `scrub` takes keys out of inputs and edits."""
        self.pieces.scrub = scrub
        base = self.load(plan.base) if plan.base else None
        now = time.time()
        with self.database.transaction():
            for (idle,) in self.database.rows("SELECT id FROM runs WHERE NOT happened"):
                if self._status(idle, "running") != "running":  # killed before anything happened
                    self._delete(idle)
            run_id = self._next_id()
            edits = tuple(replace(edit, run=run_id) if edit.run == NEXT_RUN else edit for edit in plan.edits)
            plan = replace(plan, edits=edits)
            run = Run(run_id, plan, self, title, now, base.root if base else run_id, base.memory_as_of if base else now)
            self._insert(run)
            if self.folder:
                self._locks[run_id] = self._lock_file(run_id).open("wb")
                fcntl.flock(self._locks[run_id], fcntl.LOCK_EX)
        return run

    def save(self, span: Span, happened: bool = False) -> None:
        """`happened` marks the run as worth keeping."""
        with self.database.transaction():
            self.pieces.flush()
            for each in self._put_off | {span: None}:
                listed = [each.parent_id if column == "parent" else getattr(each, column) for column in LISTED_COLUMNS]
                *detail, info = (getattr(each.detail, column) for column in DETAIL_COLUMNS)
                self.database.change(_SAVE_SPAN, (each.run.id, *listed, *detail, json.dumps(info)))
            self._put_off.clear()
            if happened and span.run.id not in self._happened:
                self.database.change("UPDATE runs SET happened = 1 WHERE id = ?", [span.run.id])
                self._happened.add(span.run.id)

    def save_with_next(self, span: Span) -> None:
        """For a span that a crash may lose, as long as no later one is stored without it."""
        with self.database.lock:
            self._put_off[span] = None

    def save_plan(self, run: Run) -> None:
        self.database.change("UPDATE runs SET plan = ? WHERE id = ?", (self._plan_text(run.plan), run.id))

    def is_kept(self, run: Run) -> bool:
        return run.id in self._happened

    def end(self, run: Run) -> None:
        """Store how the run ended, or forget it if nothing happened in it."""
        try:
            with self.database.transaction():
                self._put_off = {span: None for span in self._put_off if span.run is not run}
                if self.is_kept(run):
                    row = (run.status, json.dumps(run.error), json.dumps(run.log), run.id)
                    self.database.change("UPDATE runs SET status = ?, error = ?, log = ? WHERE id = ?", row)
                    self._ended[run.id] = run
                else:
                    self._delete(run.id)
                self._lock_file(run.id).unlink(missing_ok=True)
        finally:
            self._locks.pop(run.id).close()

    def adopt(self, run: Run, spans: list[list[Any]], pieces: list[Piece]) -> Run:
        """Take in a run from elsewhere, as the root of a new tree. `spans` are rows of `COLUMNS`."""
        origin = COLUMNS.index("origin")
        with self.database.transaction():
            run_id = self._next_id() if self.folder else run.id
            edits = tuple(replace(edit, run=run_id) for edit in run.plan.edits)
            plan = replace(run.plan, base=None, cut=None, edits=edits)
            self._insert(replace(run, id=run_id, root=run_id, plan=plan), happened=True)
            self.pieces.add(pieces)
            for row in spans:
                self.database.change(_SAVE_SPAN, (run_id, *row[:origin], run_id, *row[origin + 1 :]))
        return self.load(run_id)

    def span_rows(self, run_id: int) -> list[Any]:
        return self.database.rows(f"SELECT {', '.join(COLUMNS)} FROM spans WHERE run = ? ORDER BY id", [run_id])

    def runs(self, limit: int = -1, samples: bool = True) -> list[RunSummary]:
        """Newest first."""
        query = """SELECT id, parent, status, created, title, is_sample, plan FROM runs
            WHERE happened AND (? OR NOT is_sample) ORDER BY id DESC LIMIT ?"""
        return [
            RunSummary(run_id, parent, self._status(run_id, status), created, title, is_sample, self._plan(plan))
            for run_id, parent, status, created, title, is_sample, plan in self.database.rows(query, (samples, limit))
        ]

    def load(self, run_id: int) -> Run:
        if run_id in self._ended:
            return self._ended[run_id]
        query = (
            "SELECT plan, title, created, root, memory_as_of, status, error, log FROM runs WHERE id = ? AND happened"
        )
        rows = self.database.rows(query, [run_id])
        if not rows:
            raise DebuggerError(f"there is no run {run_id}. `crewtui runs` lists them.")
        [(plan, title, created, root, as_of, status, error, log)] = rows
        status = self._status(run_id, status)
        run = Run(run_id, self._plan(plan), self, title, created, root, as_of, status)
        run.error, run.log = json.loads(error), json.loads(log)
        self._load_spans(run)
        self._happened.add(run_id)
        if run.status != "running":
            self._ended[run_id] = run
        return run

    def created_at(self, created: float) -> list[int]:
        query = "SELECT id FROM runs WHERE created = ? AND happened ORDER BY id"
        return [run_id for (run_id,) in self.database.rows(query, [created])]

    def relatives(self, run: Run) -> list[int]:
        """The other runs of its tree, newest first."""
        query = "SELECT id FROM runs WHERE root = ? AND id != ? AND happened ORDER BY id DESC"
        return [run_id for (run_id,) in self.database.rows(query, (run.root, run.id))]

    def digests(self, kind: str, name: str, after: int = 0, before: int = 2**62) -> set[str]:
        """Of the requests for which a tool really ran, or a file was really written, between two runs."""
        query = """SELECT DISTINCT digest FROM spans WHERE kind IN ('tool', 'file') AND name = ? AND run > ?
            AND run < ? AND kind = ? AND source = 'live' AND started NOT NULL"""
        return {digest for (digest,) in self.database.rows(query, (name, after, before, kind))}

    def prune(self, keep: int) -> list[int]:
        """Delete all but the newest runs, the live ones, and those that they still need."""
        with self.database.transaction():
            kept: set[int | None] = set()
            roots = dict(self.database.rows("SELECT id, root FROM runs"))
            remembered: dict[int, set[str]] = {}  # by tree, the tool calls that its kept runs know of
            for rank, run in enumerate(self.runs()):
                calls = self.database.rows(_TOOL_CALLS, [run.id])
                known = remembered.get(roots[run.id])
                sole_witness = known is not None and any(wrote and key not in known for key, wrote in calls)
                if rank < keep or run.status == "running" or run.id in kept or sole_witness:
                    remembered.setdefault(roots[run.id], set()).update(key for key, _ in calls)
                    # A finished run holds every result that it used, except those under an edit.
                    kept |= {run.id} if run.status == "finished" and not run.plan.edits else {run.id, run.parent}
            rows = self.database.rows("SELECT id, parent, status, happened, plan FROM runs")
            kept |= {each for row in rows if self._status(row[0], row[2]) == "running" for each in row[:2]}
            for run_id, parent, _, _, plan in rows:
                if run_id not in kept:
                    self._delete(run_id)
                elif parent not in kept:
                    orphaned = json.dumps(json.loads(plan) | {"base": None})
                    self.database.change("UPDATE runs SET parent = NULL, plan = ? WHERE id = ?", (orphaned, run_id))
            self.pieces.sweep()
        self._ended.clear()
        self.database.rows("VACUUM")
        return [run_id for run_id, _, _, happened, _ in rows if happened and run_id not in kept]

    def _read_detail_page(self, run_id: int, page: int) -> list[Detail]:
        query = f"SELECT {', '.join(DETAIL_COLUMNS)} FROM spans WHERE run = ? AND id > ? ORDER BY id LIMIT {_PAGE}"
        rows = self.database.rows(query, (run_id, page * _PAGE))
        infos = {text: json.loads(text) for text in {row[-1] for row in rows}}
        return [Detail(*row[:-1], infos[row[-1]]) for row in rows]  # type: ignore[call-arg]

    def _load_spans(self, run: Run) -> None:
        query = f"SELECT {', '.join(LISTED_COLUMNS)} FROM spans WHERE run = ? ORDER BY id"
        with uncollected(), self.database.reading(query, [run.id]) as rows:
            self._detail_page.cache_clear()  # another process may have gone on with the run
            for span in starmap(functools.partial(Span, run), rows):
                run.add(span)
            last = max([span.exited or span.entered for span in run.spans], default=-1)
            moments = run.moments = [0] * (last + 1)
            for span in run.spans:
                moments[span.exited or span.entered] = -span.id
                moments[span.entered] = span.id
            if len(run.spans) > _LONG_RUN:
                gc.freeze()  # or the next collection would look through it all, for nothing

    def _next_id(self) -> int:
        [(run_id,)] = self.database.rows("SELECT coalesce(max(id), 0) + 1 FROM runs")
        return int(run_id)

    def _insert(self, run: Run, happened: bool = False) -> None:
        head = (run.id, run.plan.base, run.root, run.created, run.memory_as_of, run.status, happened)
        texts = (run.title, self._plan_text(run.plan), json.dumps(run.error), json.dumps(run.log))
        self.database.change(f"INSERT INTO runs VALUES (?{', ?' * 11})", (*head, bool(run.plan.sample), *texts))

    def _delete(self, run_id: int) -> None:
        self.database.change("DELETE FROM spans WHERE run = ?", [run_id])
        self.database.change("DELETE FROM runs WHERE id = ?", [run_id])
        self._lock_file(run_id).unlink(missing_ok=True)

    def _lock_file(self, run_id: int) -> Path:
        assert self.folder
        return self.folder / f"run-{run_id}.lock"

    def _status(self, run_id: int, stored: Status) -> Status:
        """A run is running only while some process holds its lock."""
        if stored != "running":
            return stored
        try:
            with self._lock_file(run_id).open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return "running"
        except FileNotFoundError:
            pass
        return "interrupted"

    # A target beside the journal is stored by its relative path, so a moved or copied project replays its own files.

    def _plan_text(self, plan: Plan) -> str:
        folder = Path(plan.target.folder)
        if self.folder and folder.is_relative_to(self.folder.parent):
            plan = replace(plan, target=replace(plan.target, folder=str(folder.relative_to(self.folder.parent))))
        return self.pieces.scrub(json.dumps(plan.to_json()))

    def _plan(self, text: str) -> Plan:
        data = json.loads(text)
        if self.folder:
            data["target"]["folder"] = os.path.normpath(self.folder.parent / data["target"]["folder"])
        return Plan.from_json(data)
