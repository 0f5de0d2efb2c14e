"""Files in a replay: restore an output when that is safe, never append twice, and never lose what a person wrote."""

from __future__ import annotations

import base64
import itertools
import os
import shutil
import time
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..runs.errors import DebuggerError
from ..runs.run import Span
from ..store.journal import Journal
from ..store.writer import RunWriter
from ..wire.payloads import DiskResult
from ..wire.stamps import content_stamp, path_stamp
from ..wire.system import relative_path
from . import format_1
from .appends import EarlierAppends, Stretch, is_appended_at, read_at, size_of
from .command_inputs import CommandInputs
from .own_changes import OwnChanges, change_note, size_note, version_of
from .stand_ins import StandIns

FileState = Literal["missing", "same", "ours", "hand-edited"]  # `ours` is what some other run left there

_MOST_COPIES_ANNOUNCED = 3
_MOST_FILES_WALKED = 1000


@dataclass
class _Changed:
    """A file that this run has changed, as it was when last noted."""

    stamp: str | None
    version: tuple[int, int] | None = None
    is_rewritten: bool = False
    has_foreign_text: bool = False  # it was appended to or moved, so what a person wrote is still in it


class Files:
    def __init__(self, journal: Journal, writer: RunWriter, is_offline: bool) -> None:
        self._journal, self._writer = journal, writer
        self._folder = Path(writer.run.plan.target.folder)
        self._changed: dict[str, _Changed] = {}
        # Files whose content is not recorded yet, each with the span that may still change it.
        self._unnoted: dict[str, Span] = {}
        self.command_inputs, self._is_offline = CommandInputs(writer), is_offline
        changed = ChainMap[str, Any](self._changed, self.command_inputs.changed)
        self._own_changes = OwnChanges(journal, writer.run, changed)
        self._appends: dict[str, EarlierAppends] = {}
        self._skipped: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        self._running_since = time.time_ns()
        self._copies_made = 0
        self.stand_ins = StandIns(writer)

    def stamp_for(self, sort: str, name: str, recorded: str | None) -> str | None:
        """A recording must pass in another checkout, which has other commits and other files lying about."""
        if sort == "maybe" and self._is_offline and (".git/" in name or (self._folder / name).is_dir()):
            return recorded
        return self._own_changes.stamp_for(sort, name, recorded)

    def state_of(self, span: Span) -> FileState:
        """The state of the file that this `file` or `disk` span is about to replace."""
        path = self._replaced_by(span)
        if span.kind == "file" and path_stamp("file", path) not in (None, "file", "folder"):
            content = self._writer.secrets.scrub(path.read_bytes().decode(errors="replace"))
            wanted = span.request["content"].encode(errors="replace").decode()
            if content in (wanted, wanted.replace("\n", "\r\n")):  # as CrewAI writes it on Windows
                return "same"
            old_digest = format_1.request_digest("file", span.request | {"content": content})
            if old_digest in self._journal.output_file_digests(span.name):
                return "ours"
        return self._state(path)

    def still_appended(self, span: Span, records: Iterable[Span]) -> EarlierAppends:
        """The earlier runs' appends that the span's file still holds, and that this run has not matched yet."""
        if span.name not in self._appends:
            path = Path(span.info["path"])
            earlier = EarlierAppends(path, self._stretches(path, records), self._writer.secrets.scrub)
            for offset, size in self._skipped[span.name]:
                earlier.use(offset, size)
            self._appends[span.name] = earlier
        return self._appends[span.name]

    def skip_append(self, span: Span, place: DiskResult) -> None:
        offset, size = place["offset"], place.get("size", size_of(span))
        self._skipped[span.name].append((offset, size))
        if earlier := self._appends.get(span.name):
            earlier.use(offset, size)

    def before_change(self, span: Span) -> str:
        """Back up the file that a span is about to change, if it holds text that no run wrote.

        Returns a notice of the backup, or an empty string.
        """
        how, path = span.request.get("how"), Path(span.info["path"])
        self.stand_ins.before_change(span, self._replaced_by(span))
        said = self._back_up(span) if how != "append" and self._would_lose_text(span) else ""
        if how == "move":
            for source in _files_in(path) if path.is_dir() else [path]:
                is_foreign = self._state(source) == "hand-edited"
                self._track(source, span, is_foreign=False)
                self._track(self._replaced_by(span) / source.relative_to(path), span, is_foreign)
        else:
            self._track(path, span, is_foreign=how == "append" and self._state(path) == "hand-edited")
        return said

    def note_contents(self, everything: bool = False) -> None:
        """Record the content of each file that this run changed, so that later runs don't take it for a hand edit."""
        if not (everything or self._unnoted):
            return
        for name in list(self._changed if everything else self._unnoted):
            known, path = self._changed[name], self._folder / name
            if (version := version_of(path)) != known.version or name in self._unnoted:
                stamp = path_stamp("file", path)
                notes = [change_note(known.stamp, stamp), *([] if known.has_foreign_text else [stamp])]
                notes += [size_note(version[1], stamp)] if version and known.is_rewritten else []
                if stamp != known.stamp or known.version is None:
                    self._writer.note(("file", name, note) for note in notes if note)
                known.stamp, known.version = stamp, version
        self._unnoted = {name: span for name, span in self._unnoted.items() if span.exited is None}
        if everything:
            self.command_inputs.note_changes()
            self._writer.note(("file", self._name(path), path_stamp("file", path)) for path in self._made_beside())

    def note_written(self, wrote: dict[str, str]) -> None:
        """Record the files that a subprocess wrote as written by this run."""
        files = ((name.removeprefix("file:"), content) for name, content in wrote.items() if name.startswith("file:"))
        if notes := [(name, content_stamp(base64.b64decode(content))) for name, content in files]:
            self._writer.note(("file", *each) for each in notes)

    def holds_own_text(self, span: Span) -> bool:
        """Whether an earlier run of the tree wrote what the span's file holds now."""
        return self._own_changes.was_written(span.name, path_stamp("file", Path(span.info["path"])))

    def has_rewritten(self, span: Span) -> bool:
        """Whether this run has replaced the span's file."""
        return span.name in self._changed and self._changed[span.name].is_rewritten

    def forget_edited(self) -> None:
        """Call this after a pause. A file that changed during the pause counts as edited by hand."""
        self._running_since = time.time_ns()
        self.command_inputs.pass_over_changes()
        for name, known in self._changed.items():
            if (version := version_of(self._folder / name)) != known.version:
                self._changed[name] = _Changed(path_stamp("file", self._folder / name), version, has_foreign_text=True)

    def _state(self, path: Path) -> FileState:
        if not path.is_file():
            return "missing"
        if known := self._changed.get(self._name(path)):
            return "hand-edited" if known.has_foreign_text and path.stat().st_size else "ours"
        if (stamp := path_stamp("file", path)) is None:
            return "missing"
        return "ours" if not path.stat().st_size or self._journal.notes.any_run_wrote(stamp) else "hand-edited"

    def _would_lose_text(self, span: Span) -> bool:
        how, path = span.request.get("how"), self._replaced_by(span)
        if how in ("delete", "move") and path.is_symlink():
            return False
        is_untouched = self._name(path) not in self._changed
        if how == "delete" and (path.suffix == ".log" or (is_untouched and self._is_fresh(path))):
            return False  # a library or a subprocess wrote it
        return self.state_of(span) == "hand-edited"

    def _track(self, path: Path, span: Span, is_foreign: bool) -> None:
        name = self._name(path)
        is_append = span.request.get("how") == "append"
        if (known := self._changed.get(name)) is None:
            known = self._changed[name] = _Changed(path_stamp("file", path))
            if is_append and known.stamp == content_stamp(b""):  # opening it has already created it
                self._writer.note([("file", name, change_note(None, known.stamp))])
        known.has_foreign_text = is_foreign
        self._unnoted[name] = span.enclosing("tool") or span
        if not is_append:
            known.is_rewritten = True
            self._appends.pop(name, None)

    def _made_beside(self) -> Iterator[Path]:
        """Files that libraries and subprocesses have just written in the program's output folders.

        They count as this run's, since the program may later empty those folders.
        """
        folders = {(self._folder / name).parent for name in self._changed}
        inside = {folder for folder in folders if self._folder in folder.parents}
        files = (path for folder in inside if inside.isdisjoint(folder.parents) for path in _files_in(folder))
        return (path for path in files if self._name(path) not in self._changed and self._is_fresh(path))

    def _is_fresh(self, path: Path) -> bool:
        return (version_of(path) or (0, 0))[0] > self._running_since

    def _stretches(self, path: Path, records: Iterable[Span]) -> Iterator[Stretch]:
        """The recorded writes that the file still holds.

        A program may start a file with mode "w" and add to it with "a".
        """
        name, whole = self._name(path), None
        for record in records:
            offset = (record.result or {}).get("offset", -1)
            if record.request["how"] == "write":
                whole = whole or record
            elif offset >= 0 and is_appended_at(path, offset, record, self._writer.secrets.scrub):
                yield Stretch(offset, size_of(record), record)
        if whole and not (name in self._changed and self._changed[name].is_rewritten):
            for size, stamp in sorted(self._own_changes.whole_contents(name), reverse=True):
                if content_stamp(read_at(path, 0, size)) == stamp:
                    yield Stretch(0, size, whole)
                    return

    def _replaced_by(self, span: Span) -> Path:
        is_move = span.request.get("how") == "move"
        return self._folder / span.request["content"] if is_move else Path(span.info["path"])

    def _name(self, path: Path) -> str:
        return (path.relative_to(self._folder) if path.is_relative_to(self._folder) else path).as_posix()

    def _back_up(self, span: Span) -> str:
        """The copy is named for its content, so the same text is kept only once."""
        assert self._journal.folder
        path = self._replaced_by(span)
        copy = self._journal.folder / "overwritten" / f"{path_stamp('file', path)}-{path.name[-50:]}"
        try:
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
        except OSError as error:
            raise DebuggerError(f"{path.name} is about to be replaced, and can't be copied aside: {error}.") from None
        self._copies_made += 1
        said = f"{self._name(path)} held text that no run here wrote. That is now in {relative_path(copy)}"
        if self._copies_made > _MOST_COPIES_ANNOUNCED:
            span.add_note(said)
            return ""
        return said + (", where any more will go" if self._copies_made == _MOST_COPIES_ANNOUNCED else "")


def _files_in(folder: Path) -> Iterator[Path]:
    files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return itertools.islice(files, _MOST_FILES_WALKED)
