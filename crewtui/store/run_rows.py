"""The table of runs: adding a row, listing rows, and a plan as it is stored."""

from __future__ import annotations

import functools
import json
import os
import sys
from pathlib import Path
from typing import Any

from ..runs.plan import Plan
from ..runs.run import Run
from .catalog import RunSummary
from .database import Database
from .run_locks import RunLocks


class RunRows:
    def __init__(self, database: Database, folder: Path | None, locks: RunLocks) -> None:
        self._database, self._folder, self._locks = database, folder, locks

    def next_id(self) -> int:
        [(run_id,)] = self._database.rows("SELECT coalesce(max(id), 0) + 1 FROM runs")
        return int(run_id)

    def insert(self, run: Run, keep: bool = False, recording: str | None = None) -> None:
        head = (run.id, run.plan.base, run.root, run.created, run.memory_as_of, run.status, keep, run.plan.is_batch)
        texts = (run.title, self.plan_text(run.plan), json.dumps(run.error), json.dumps(run.log))
        origin = (run.format, run.imported, json.dumps(run.folder))
        service = (json.dumps(run.label), run.trace_id, recording, recording is not None)
        self._database.change(f"INSERT INTO runs VALUES (?{', ?' * 18})", (*head, *texts, *origin, *service))

    def summaries(self, condition: str, parameters: Any, limit: int = -1) -> list[RunSummary]:
        query = f"""SELECT id, parent, root, status, created, title, is_sample, format, label, trace_id,
            cost, change, inputs, plan FROM runs LEFT JOIN catalog ON run = id
            WHERE happened AND {condition} ORDER BY id DESC LIMIT {min(limit, sys.maxsize)}"""
        read_plan, label_of = self.plan, functools.cache(json.loads)  # a service has few labels
        with self._database.reading(query, parameters) as rows:
            summaries = [RunSummary(read_plan, *row) for row in rows]
        for summary in summaries:
            summary.status, summary.label = self._locks.status(summary.id, summary.status), label_of(summary.label)
        return summaries

    # A target beside the journal is stored by its relative path, so a moved or copied project replays its own files.

    def plan_text(self, plan: Plan) -> str:
        data = plan.to_json()
        if self._folder:
            data["target"] = data["target"] | {"folder": _stored_folder(plan.target.folder, self._folder)}
        return json.dumps(data)

    def plan(self, text: str) -> Plan:
        data = json.loads(text)
        if self._folder:
            data["target"]["folder"] = os.path.normpath(self._folder.parent / data["target"]["folder"])
        return Plan.from_json(data)


@functools.lru_cache(64)  # thousands of recorded runs may be listed at once
def _stored_folder(folder: str, state_folder: Path) -> str:
    path, project = Path(folder), state_folder.parent
    return path.relative_to(project).as_posix() if path.is_relative_to(project) else folder
