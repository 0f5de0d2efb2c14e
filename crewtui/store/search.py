"""Narrowing a search of a long run to the spans that may hold a text, without putting their values together."""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator

from ..runs.run import Run
from .journal import journal_of

_ROWS_AT_ONCE = 2000  # a few milliseconds' work
_MOST_WORDS = 6
# For a stretch of rows, three lists of hashes: of those that match, and of each that follows another, with that other.
_PIECES = """SELECT group_concat(hash, ' ') FILTER (WHERE body LIKE ?),
    group_concat(hash, ' ') FILTER (WHERE previous NOT NULL), group_concat(previous, ' ')
    FROM pieces WHERE rowid > ? AND rowid <= ?"""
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
    links = []
    for after in range(0, last_row, _ROWS_AT_ONCE):
        [(found, names, previous)] = database.rows(_PIECES, (pattern, after, after + _ROWS_AT_ONCE))
        holding.update(found.split() if found else ())
        links += [(names, previous)] if names else []
        yield
    if not holding:
        return set()
    yield from _add_followers(holding, links)
    ids: set[int] = set()
    for after in range(0, len(run.spans), _ROWS_AT_ONCE):
        spans = run.spans[after : after + _ROWS_AT_ONCE]
        if spans[0].own_detail:  # a live run's latest spans may not be stored yet
            rows = [(span.id, span.detail.request, span.detail.outcome) for span in spans]
        else:
            rows = database.rows(_SPANS, (run.id, after, after + _ROWS_AT_ONCE))
        ids.update([span_id for span_id, request, outcome in rows if request in holding or outcome in holding])
        yield
    return ids


def _add_followers(holding: set[str], links: list[tuple[str, str]]) -> Iterator[None]:
    """Add the rows that come later in the chains of these. A stretch is unpacked only once a chain leads into it."""
    followers: dict[str, list[str]] = {}
    while True:
        unreached = []
        for names, previous in links:
            if pending := list(holding.intersection(before := previous.split())):
                for name, earlier in zip(names.split(), before, strict=True):
                    followers.setdefault(earlier, []).append(name)
            else:
                unreached.append((names, previous))
            while pending:
                following = followers.pop(pending.pop(), [])
                holding.update(following)
                pending += following
            yield
        if len(unreached) == len(links):
            return
        links = unreached
