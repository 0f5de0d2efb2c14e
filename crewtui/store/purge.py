"""Removing a secret from what a run has already stored.

A token, for example, is not recognised until it is first sent.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from ..runs.run import Span
from ..wire.secrets import with_bare_marks
from .journal import Journal
from .values import Renamed, compact, rewritten
from .writer import RunWriter


def purge(journal: Journal, writer: RunWriter, forms: list[str], scrub: Callable[[Any], Any]) -> None:
    """`forms` are the texts to look for. A span whose request changes gets the key that a replay will give it."""
    run = writer.run

    def holds(json_text: str) -> bool:
        return any(form in json_text for form in forms)

    database = journal.database
    if run.spans:
        journal.save(run.spans[-1])  # and with it, all that was waiting to be stored
    rows = journal.values.of_run(run.id)
    renamed, new_rows = rewritten(rows, lambda body: compact(scrub(json.loads(body))) if holds(body) else body)
    stale = [old for old, new in renamed.items() if old != new]
    notes = database.rows("SELECT rowid, key, value FROM notes WHERE run = ?", [run.id])
    notes = [
        (*(json.dumps(scrub(json.loads(text))) for text in note), row) for row, *note in notes if holds("".join(note))
    ]
    spans = [span for span in run.spans if holds(_own_text(span)) or _refers_to_stale(span, renamed)]
    if not (spans or notes or holds(json.dumps([run.log, run.title, run.plan.to_json()]))):
        return
    with database.transaction():
        journal.values.add(new_rows)
        for note in notes:
            database.change("UPDATE notes SET key = ?, value = ? WHERE rowid = ?", note)
    for span in _rewrite(spans, renamed, scrub, writer):
        journal.save_with_next(span)
    if spans:
        journal.save(spans[-1])
    run.log, run.title, run.plan = scrub(run.log), scrub(run.title), run.plan.scrubbed(scrub)
    with database.transaction():
        database.change("DELETE FROM catalog WHERE run = ?", [run.id])
        journal.save_log(run)
        journal.save_title(run)
        journal.save_plan(run)
        unneeded = sorted(set(journal.values.unreferenced()).intersection(stale))
        database.change("DELETE FROM pieces WHERE hash IN (SELECT value FROM json_each(?))", [json.dumps(unneeded)])
    database.rows("PRAGMA wal_checkpoint(TRUNCATE)")  # the write-ahead log has the pages as they were


def _own_text(span: Span) -> str:
    return json.dumps([span.name, span.agent, span.detail.place, span.info])


def _refers_to_stale(span: Span, renamed: Renamed) -> bool:
    return any(renamed[each] != each for each in (span.detail.request, span.detail.outcome, span.detail.original))


def _rewrite(spans: list[Span], renamed: Renamed, scrub: Callable[[Any], Any], writer: RunWriter) -> list[Span]:
    """Returns all the spans that have changed. The key of a span covers the names of those around it."""
    rekeyed: set[Span] = set()
    for span in spans:
        detail, name = span.detail, with_bare_marks(scrub(span.name))
        request = renamed[detail.request]
        assert request
        if name != span.name:
            rekeyed |= {span, *span.descendants()}
        elif request != detail.request:
            rekeyed.add(span)
        span.name, span.agent = name, scrub(span.agent)
        detail.request, detail.outcome, detail.original = request, renamed[detail.outcome], renamed[detail.original]
        detail.place, detail.info = with_bare_marks(scrub(detail.place)), scrub(detail.info)
        if "target" in detail.info:
            detail.info["target"] = with_bare_marks(detail.info["target"])
    for span in sorted(rekeyed, key=lambda span: span.id):
        writer.keys.give_key(span)
    return [*spans, *rekeyed]
