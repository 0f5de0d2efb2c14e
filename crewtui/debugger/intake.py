"""Opening the project's journal with the runs that recorders have written."""

from __future__ import annotations

import functools
import sys

from ..runs.errors import JournalError
from ..store import run_lookup
from ..store.journal import Journal
from ..store.recorded_runs import announce_files

_MOST_WARNINGS = 5
_warned: set[str] = set()


def project_journal(create: bool = True) -> Journal:
    journal = run_lookup.project_journal(create)
    journal.read_announced = functools.partial(_read, journal)
    take_in(journal)
    return journal


def take_in(journal: Journal) -> None:
    """A file that can't be used is left where it is, with a warning, and doesn't hold up the others."""
    try:
        problems = announce_files(journal)
    except JournalError as error:  # the runs that are in it can still be read
        problems = [f"new recordings can't be listed: {error}"]
    new = [problem for problem in problems if problem not in _warned]
    _warned.update(new)
    more = [f"{len(new) - _MOST_WARNINGS} more files can't be used."] if new[_MOST_WARNINGS:] else []
    for problem in new[:_MOST_WARNINGS] + more:
        print("warning:", "".join(each if each.isprintable() else "?" for each in problem), file=sys.stderr)


def _read(journal: Journal, run_id: int, recording: str) -> None:
    from .recorded_spans import read_into

    read_into(journal, run_id, recording)
