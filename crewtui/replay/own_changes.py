"""Today's stamp of a path that a tool read. What the tree's own runs did to it afterwards is no change.

A run keeps three sorts of note under a file's name:

    STAMP           a content that it wrote
    BEFORE>AFTER    a change that it made, from one stamp to another; an absent file has an empty one
    SIZE=STAMP      a content that it wrote from the beginning, with its size
"""

from __future__ import annotations

import functools
import os
from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path, PurePosixPath

from ..runs.run import Run, Span
from ..store.journal import Journal
from ..wire.stamps import path_stamp, stamp_of_names

_MOST_NAMES_UNDONE = 500


def change_note(before: str | None, after: str | None) -> str:
    return f"{before or ''}>{after or ''}"


def size_note(size: int, stamp: str | None) -> str:
    return f"{size}={stamp}"


def version_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class OwnChanges:
    def __init__(self, journal: Journal, run: Run, changed_by_this_run: Container[str]) -> None:
        self._run, self._folder, self._changed_by_this_run = run, Path(run.plan.target.folder), changed_by_this_run
        self._notes = functools.cache(lambda: journal.notes.merged(run.root, "file"))
        self._copies: dict[str, Path] = {}  # the files that the program sees in its overlay, and not on the disk
        self._spans_seen = 0
        self._unfinished: list[Span] = []

    def stamp_for(self, sort: str, name: str, recorded: str | None) -> str | None:
        self._follow_overlay()
        if sort == "folder":
            return next((each for each in self._listings(name) if each == recorded), self._listing_stamp(name))
        today = path_stamp(sort, self._located(name))
        if today == recorded:
            return today
        if sort == "maybe" and self._located(name).is_dir():
            return recorded if recorded in self._earlier(name, sort) else self.stamp_for("folder", name, recorded)
        if today == "folder" or (sort == "exists" and recorded == "folder"):
            is_new = recorded is None and any("" in self._earlier(each) for each in self._noted_inside(name))
            return recorded if is_new else today
        earlier = self._earlier(name)
        was_so = any(earlier) if sort == "exists" and recorded else (recorded or "") in earlier
        return recorded if was_so else today

    def was_written(self, name: str, stamp: str | None) -> bool:
        return stamp in self._notes().get(name, ())

    def whole_contents(self, name: str) -> Iterator[tuple[int, str]]:
        """The size and stamp of each content that a run of the tree wrote to this file from its beginning."""
        parts = (str(note).partition("=") for note in self._notes().get(name, ()))
        return ((int(size), stamp) for size, _, stamp in parts if stamp and size.isdecimal())

    def _earlier(self, name: str, sort: str = "file") -> set[str]:
        """The earlier stamps of a file that lead to today's through the tree's own changes alone."""
        if name in self._changed_by_this_run or self._located(name) != self._folder / name:
            return set()
        sources = defaultdict(list)
        for before, is_change, after in (str(note).partition(">") for note in self._notes().get(name, ())):
            if is_change:
                sources[after].append(before)
        found: set[str] = set()
        waiting = [path_stamp(sort, self._folder / name) or ""] if sources else []
        while waiting:
            found.update(new := sources.pop(waiting.pop(), []))
            waiting += new
        return found

    def _listings(self, folder: str) -> Iterator[str | None]:
        """Stamps of a folder's listing: today's, then as it was before each of the tree's changes, newest first."""
        yield self._listing_stamp(folder)
        names = self._names_in(folder) or set()
        for name in self._noted_inside(folder)[::-1][:_MOST_NAMES_UNDONE]:
            entry, *deeper = PurePosixPath(name).relative_to(folder).parts
            earlier = self._earlier(name)
            if entry in names and "" in earlier:
                names.discard(entry)
            elif any(earlier) and not deeper:
                names.add(entry)
            yield stamp_of_names(names)
            if not names:
                yield None

    def _noted_inside(self, folder: str) -> list[str]:
        return [name for name in self._notes() if PurePosixPath(folder) in PurePosixPath(name).parents]

    def _listing_stamp(self, folder: str) -> str | None:
        return None if (names := self._names_in(folder)) is None else stamp_of_names(names)

    def _names_in(self, folder: str) -> set[str] | None:
        try:
            names, exists = set(os.listdir(self._located(folder))), True  # noqa: PTH208
        except (OSError, ValueError):
            names, exists = set(), False
        for name, copy in self._copies.items():
            if PurePosixPath(folder) in PurePosixPath(name).parents:
                entry, *deeper = PurePosixPath(name).relative_to(folder).parts
                if os.path.lexists(copy):
                    names.add(entry)
                elif not deeper:
                    names.discard(entry)
        return names if exists or names else None

    def _located(self, name: str) -> Path:
        path = PurePosixPath(name)
        moved = next((each for each in (path, *path.parents) if str(each) in self._copies), None)
        return self._copies[str(moved)] / path.relative_to(moved) if moved else self._folder / name

    def _follow_overlay(self) -> None:
        new, self._spans_seen = self._run.spans[self._spans_seen :], len(self._run.spans)
        changes = [*self._unfinished, *(span for span in new if span.kind == "disk")]
        self._unfinished = [span for span in changes if span.exited is None]
        for span in changes:
            if copies := span.info.get("facts", {}).get("copies"):
                self._copies |= {name: Path(copy) for name, copy in copies.items()}
            elif span.source == "live" and span.request["how"] != "append":
                self._copies.pop(span.request["content"], None)
                self._copies.pop(span.request["path"], None)
