"""Narrowing a search of a long run to the spans that may hold a text, without putting their values together."""

from __future__ import annotations

import re
from collections.abc import Generator

from ..runs.run import Run
from .journal import journal_of

_ROWS_AT_ONCE = 2000  # a few milliseconds' work
_MOST_WORDS = 6
_PIECES = """SELECT hash, previous, found FROM (
    SELECT hash, previous, body LIKE ? AS found FROM pieces WHERE rowid > ? AND rowid <= ?
) WHERE found OR previous NOT NULL"""
_SPANS = "SELECT id, request, outcome FROM spans WHERE run = ? AND id > ? AND id <= ?"


def spans_that_may_hold(run: Run, text: str) -> Generator[None, None, set[int] | None]:
    """The ids of the spans whose request or outcome has the text's words, in order. None if that can't be told.

    It yields often, so that a caller can pause it.
    """
    # Values are stored as ASCII JSON, perhaps within JSON, so only plain letters and digits appear as they are typed.
    if not (words := re.findall("[A-Za-z0-9]+", text)[:_MOST_WORDS]):
        return None
    journal, pattern = journal_of(run), f"%{'%'.join(words)}%"
    database = journal.database
    with database.lock:
        holding = set(journal.values.unsaved)
        [(last_row,)] = database.rows("SELECT coalesce(max(rowid), 0) FROM pieces")
    followers: dict[str, list[str]] = {}
    for after in range(0, last_row, _ROWS_AT_ONCE):
        for name, previous, found in database.rows(_PIECES, (pattern, after, after + _ROWS_AT_ONCE)):
            followers.setdefault(previous, []).append(name)
            if found:
                holding.add(name)
        yield
    pending = list(holding)
    while pending:
        following = followers.pop(pending.pop(), [])
        holding.update(following)
        pending += following
    ids: set[int] = set()
    for after in range(0, len(run.spans), _ROWS_AT_ONCE):
        spans = run.spans[after : after + _ROWS_AT_ONCE]
        if spans[0].own_detail:  # a live run's latest spans may not be stored yet
            rows = [(span.id, span.detail.request, span.detail.outcome) for span in spans]
        else:
            rows = database.rows(_SPANS, (run.id, after, after + _ROWS_AT_ONCE))
        ids.update(span_id for span_id, request, outcome in rows if request in holding or outcome in holding)
        yield
    return ids
