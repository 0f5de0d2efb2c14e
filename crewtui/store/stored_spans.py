"""Reading a run's spans: a short row for each at first, and their details as they are needed."""

from __future__ import annotations

import functools
import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import starmap

from ..runs.errors import DebuggerError
from ..runs.run import Detail, Run, Span
from ..wire.collector import uncollected
from .database import Database

LISTED_COLUMNS = ["id", "parent", "kind", "name", "agent", "entered", "exited", "started", "ended"]
LISTED_COLUMNS += ["source", "edited", "failed", "prompt_tokens", "completion_tokens", "cost"]
DETAIL_COLUMNS = ["place", "key", "digest", "request", "outcome", "original", "origin", "info"]
_LONG_RUN = 10_000  # spans
_PAGE = 32  # details are read this many at a time


class StoredSpans:
    _left_frozen = False  # in this process, by a journal that is closed

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last_page: tuple[int, int, list[Detail]] = (0, -1, [])  # read without the lock, since most are on it
        self._info = functools.lru_cache(256)(json.loads)  # the calls of one tool all have the same
        self._page = functools.lru_cache(256)(self._read_page)
        self._has_frozen = False

    def close(self) -> None:
        StoredSpans._left_frozen |= self._has_frozen

    def load(self, run: Run) -> None:
        query = f"SELECT {', '.join(LISTED_COLUMNS)} FROM spans WHERE run = ? ORDER BY id"
        with self._made_to_stay(run), self._database.reading(query, [run.id]) as rows:
            self._page.cache_clear()  # another process may have gone on with the run
            self._last_page = 0, -1, []
            run.add_all(starmap(functools.partial(Span, run), rows))
            last = max([span.exited or span.entered for span in run.spans], default=-1)
            moments = run.moments = [0] * (last + 1)
            for span in run.spans:
                moments[span.exited or span.entered] = -span.id
                moments[span.entered] = span.id

    def load_details(self, run: Run) -> None:
        with self._made_to_stay(run):
            for span, detail in zip(run.spans, self._read_details(run.id, 0, len(run.spans)), strict=False):
                span.own_detail = detail

    def detail(self, run_id: int, span_id: int) -> Detail:
        page, index = divmod(span_id - 1, _PAGE)
        last_run, last_page, details = self._last_page
        if last_page != page or last_run != run_id:
            with self._database.lock:
                details = self._page(run_id, page)
                self._last_page = run_id, page, details
        if index >= len(details):
            raise DebuggerError(f"run {run_id} has been pruned.")
        return details[index]

    def _read_page(self, run_id: int, page: int) -> list[Detail]:
        return self._read_details(run_id, page * _PAGE, _PAGE)

    def _read_details(self, run_id: int, after: int, limit: int) -> list[Detail]:
        query = f"SELECT {', '.join(DETAIL_COLUMNS)} FROM spans WHERE run = ? AND id > ? ORDER BY id LIMIT ?"
        parsed = self._info
        with self._database.reading(query, (run_id, after, limit)) as rows:
            return [
                Detail(place, key, digest, request, outcome, original, origin, parsed(info))
                for place, key, digest, request, outcome, original, origin, info in rows
            ]

    @contextmanager
    def _made_to_stay(self, run: Run) -> Iterator[None]:
        """The collector leaves a long run alone, and frees it at the first read after its journal has been closed."""
        if StoredSpans._left_frozen:
            StoredSpans._left_frozen = False
            gc.unfreeze()
            gc.collect()
        with uncollected():
            yield
            if len(run.spans) > _LONG_RUN:
                gc.freeze()
                self._has_frozen = True
