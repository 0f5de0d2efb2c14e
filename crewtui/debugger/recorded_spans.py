"""Turning a recorder's messages into a run, as if the debugger had let each span go live.

That marks its writes, so that a replay serves them and never makes them again.
"""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from typing import Any, cast

from ..launch.program_files import entry_file
from ..launch.recorded_pythons import recorded_python
from ..replay.declarations import Declarations
from ..replay.effects import Effects
from ..replay.history import History
from ..replay.made_calls import MadeCalls
from ..runs.errors import JournalError
from ..runs.plan import Plan, Target
from ..runs.run import Run, Span
from ..store.journal import Journal
from ..store.recorded_runs import draft_of, fill, path_of
from ..store.recorder_files import DAMAGE, opened
from ..store.writer import RunWriter
from ..wire.protocol import Enter, Exit, Json, SpanInfo
from ..wire.run_files import Source

_CUT_SHORT = "the recording ends here: its process was killed, or its disk was full, or it is still running elsewhere"


def read_into(journal: Journal, run_id: int, recording: str) -> None:
    """Of a damaged file, all that comes before the damage is kept, and the run's error says where that is."""
    path = path_of(journal, recording)
    with opened(path) as file, closing(Journal(None)) as scratch:
        draft = draft_of(file.head, scratch)
        run = scratch.begin(draft.plan, draft.title)
        run.folder, run.label, run.trace_id = draft.folder, draft.label, draft.trace_id
        reader = _Reader(scratch, run)
        try:
            run.plan = Plan(with_source(draft.plan.target, file.source()))
            for record in file.records():
                reader.take(record)
        except (*DAMAGE, JournalError) as error:
            reader.ending = _cut_short(file.damage(error))
        fill(journal, run_id, reader.finish(), f"{path.name}/{file.size}", file.head["inputs"])


class _Reader:
    def __init__(self, journal: Journal, run: Run) -> None:
        self.ending = _cut_short(_CUT_SHORT)
        self._journal, self._run, self._now = journal, run, 0.0
        self._writer = RunWriter(journal, run, lambda: self._now)
        self._effects = Effects(Declarations(run.plan.target.folder), History(journal, run))
        self._made = MadeCalls(self._writer, self._effects)
        self._spans: dict[int, Span] = {}

    def take(self, record: Any) -> None:
        self._now = max(record.get("at", 0), self._now)
        self.ending = record if record["type"] == "end" else _cut_short(_CUT_SHORT)
        if record["type"] == "enter":
            self._enter(record)
        elif record["type"] == "keep":
            self._writer.note(("kept", record["key"], value) for value in record["values"])
        # A span that began past the recorder's limit is not in the file.
        elif record["type"] == "exit" and (span := self._spans.get(record["id"])):
            self._exit(span, record)
        elif record["type"] == "note" and (span := self._spans.get(record["id"])):
            span.add_note(record["text"])
            self._writer.save(span)

    def finish(self) -> Run:
        """The run as it is stored, without a span that failed half-way through being added."""
        stored = self._run
        self._journal.database.change("UPDATE runs SET happened = 1")
        self._journal.notes.write_unsaved()
        run = self._journal.load(stored.id)
        run.plan, run.folder, run.label, run.trace_id = stored.plan, stored.folder, stored.label, stored.trace_id
        run.status, run.error, run.log = self.ending["status"], self.ending["error"], self.ending["log"]
        return run

    def _enter(self, message: Enter) -> None:
        if message["id"] in self._spans:
            raise ValueError("a span begins twice")
        info = {key: value for key, value in message["info"].items() if key in SpanInfo.__annotations__}
        parent = message["parent"] if message["parent"] in self._spans else None
        span = self._writer.enter(message | {"info": cast(SpanInfo, info), "parent": parent})
        self._spans[message["id"]] = span
        self._made.start_unjudged(span)

    def _exit(self, span: Span, message: Exit) -> None:
        observed = message.get("observed", {})
        observed.pop("wrote", None)  # a replay would put those files on this disk
        message = {"result": None, "error": None, **message, "same": False}
        self._effects.conclude(span, observed)
        self._writer.finish(span, message)
        self._made.note_reads(span, observed)


def with_source(listed: Target, source: Source) -> Target:
    """A recording may name only the project's own code."""
    target = replace(listed, argv=tuple(source["argv"]), entry=source["entry"], python=recorded_python())
    if target.kind == "function" and ((file := entry_file(target)) is None or "site-packages" in file.parts):
        advice = f"It ran {target.path}, which is not in this project."
        return replace(target, kind="entry", path="", entry={"how": "none", "file": "", "name": "", "advice": advice})
    if target.kind == "entry" and target.entry is None:
        return replace(target, entry={"how": "none", "file": target.path, "name": "", "advice": _CUT_SHORT})
    return target


def _cut_short(message: str) -> Json:
    return {"status": "interrupted", "error": {"type": "Error", "module": "crewtui", "message": message}, "log": ""}
