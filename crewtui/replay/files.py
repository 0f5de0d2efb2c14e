"""Files in a replay: restore an output when that is safe, never append twice, and never lose what a person wrote."""

from __future__ import annotations

import functools
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from ..runs.errors import DebuggerError
from ..runs.run import Span
from ..store.journal import Journal
from ..store.writer import RunWriter
from ..wire.stamps import appended_text, path_stamp
from . import format_1

FileState = Literal["missing", "same", "ours", "hand-edited"]  # `ours` is what some other run left there


class Files:
    def __init__(self, journal: Journal, writer: RunWriter) -> None:
        self._journal, self._writer, self._run = journal, writer, writer.run
        self._folder = Path(self._run.plan.target.folder)
        self._left_by_tree = functools.cache(lambda: journal.notes.merged(self._run.root, "file"))
        self._written: dict[str, tuple[int, int] | None] = {}  # by this run, with each one's version when last noted
        self._unnoted: set[str] = set()
        self._skipped_appends: set[tuple[str, int]] = set()

    def stamp_for(self, sort: str, name: str, recorded: str | None) -> str | None:
        """Today's stamp of a path that a call read. What the tree's own writes did to it afterwards is no change."""
        path = self._folder / name
        if (today := path_stamp(sort, path)) == recorded:
            return today
        if sort != "folder":
            return recorded if self._is_left_by_tree(name) else today
        inside = (Path(each) for each in self._left_by_tree() if Path(each).is_relative_to(name))
        made = {
            each.relative_to(name).parts[0]
            for each in inside
            if self._is_left_by_tree(str(each)) and each != Path(name)
        }
        return recorded if made and path_stamp(sort, path, without=made) == recorded else today

    def state_of(self, span: Span) -> FileState:
        """What the file that an `output_file` or a `disk` span is about to replace holds now."""
        path = self._replaced_by(span)
        if not path.is_file() or (stamp := path_stamp("file", path)) is None:
            return "missing"
        if span.kind == "file":
            content = self._journal.values.scrub(path.read_bytes().decode(errors="replace"))
            if content == span.request["content"].encode(errors="replace").decode():
                return "same"
            old_digest = format_1.request_digest("file", span.request | {"content": content})
            if old_digest in self._journal.output_file_digests(span.name):
                return "ours"
        is_ours = self._name(path) in self._written or self._journal.notes.any_run_wrote(stamp)
        return "ours" if is_ours or not path.stat().st_size else "hand-edited"

    def still_appended(self, span: Span, records: Iterable[Span]) -> Span | None:
        """An earlier append of these bytes that the file still holds, and that no other append of this run has used."""
        for record in records:
            offset = (record.result or {}).get("offset", -1)
            is_free = offset >= 0 and (span.info["path"], offset) not in self._skipped_appends
            if is_free and self._holds(Path(span.info["path"]), offset, span):
                return record
        return None

    def skip_append(self, span: Span, record: Span) -> None:
        self._skipped_appends.add((span.info["path"], record.result["offset"]))

    def before_change(self, span: Span) -> str:
        """A span is about to change a file. Text that no run wrote is copied aside first, and this says where."""
        is_replacing = span.request.get("how") != "append"
        said = self._back_up(span) if is_replacing and self.state_of(span) == "hand-edited" else ""
        names = {self._name(Path(span.info["path"])), self._name(self._replaced_by(span))}
        self._written |= dict.fromkeys(names)
        self._unnoted |= names
        return said

    def note_contents(self, everything: bool = False) -> None:
        """Record what this run has left in the files that it changed, so that later runs know it for their own."""
        for name in list(self._written) if everything else self._unnoted:
            if (version := _version(self._folder / name)) != self._written[name] or name in self._unnoted:
                self._written[name] = version
                self._writer.note([("file", name, path_stamp("file", self._folder / name))])
        self._unnoted = set()

    def forget_edited(self) -> None:
        """After a pause. A file that changed meanwhile was changed by a person."""
        self._written = {name: known for name, known in self._written.items() if _version(self._folder / name) == known}

    def _is_left_by_tree(self, name: str) -> bool:
        left = self._left_by_tree().get(name)
        return bool(left) and name not in self._written and path_stamp("file", self._folder / name) in (left or ())

    def _holds(self, path: Path, offset: int, span: Span) -> bool:
        """The request has its secrets hidden, so the file is read as far as the real text went, and hidden alike."""
        text = span.request["content"]
        size = span.info.get("facts", {}).get("bytes") or len(text.encode(errors="surrogateescape"))
        try:
            with path.open("rb") as file:
                file.seek(offset)
                held = appended_text(file.read(size))
        except (OSError, ValueError, OverflowError):
            return False
        return bool(text == held or text == self._journal.values.scrub(held))

    def _replaced_by(self, span: Span) -> Path:
        is_move = span.request.get("how") == "move"
        return self._folder / span.request["content"] if is_move else Path(span.info["path"])

    def _name(self, path: Path) -> str:
        return str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)

    def _back_up(self, span: Span) -> str:
        assert self._journal.folder
        path = self._replaced_by(span)
        copy = self._journal.folder / "overwritten" / f"run-{span.run.id}-{span.id}-{path.name}"[-200:]
        try:
            copy.parent.mkdir(exist_ok=True)
            while copy.exists():  # the id of a run in which nothing happened is used again
                copy = copy.with_stem(f"{copy.stem}+")
            shutil.copyfile(path, copy)
        except OSError as error:
            raise DebuggerError(f"{path.name} is about to be replaced, and can't be copied aside: {error}.") from None
        return f"{self._name(path)} held text that no run here wrote. That is now in {os.path.relpath(copy)}"


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
