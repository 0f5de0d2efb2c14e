"""A replay gives the program stand-ins for the secrets that it lacks. They must not stay in the user's files."""

from __future__ import annotations

import json
from contextlib import suppress
from pathlib import Path

from ..runs.run import Span
from ..store.writer import RunWriter
from ..wire.secrets.marks import BARE_MARK, ISSUED, PLACEHOLDER_PREFIX
from .appends import read_at

_LARGEST_FILE = 10 * 1024 * 1024
_MOST_BYTES_HELD = 100 * 1024 * 1024


class StandIns:
    """Undoes writes that put a stand-in into a file.

    It does so when the run ends, since the content is not known when a file is opened.
    """

    def __init__(self, writer: RunWriter) -> None:
        self._writer = writer
        self._before: dict[Path, tuple[Span, bytes | None]] = {}
        self._room = _MOST_BYTES_HELD if writer.run.plan.base else 0
        self.has_gaps = False  # a result has been served without a secret that its recording left out

    def are_in(self, text: str) -> bool:
        is_replay = self._writer.run.plan.base is not None
        return is_replay and self._count(self._writer.secrets.restore(json.dumps(text)).encode()) > 0

    def before_change(self, span: Span, path: Path) -> None:
        if self._room > 0 and path not in self._before and span.request.get("how") != "append":
            content = read_at(path, 0, _LARGEST_FILE) if path.is_file() else None
            if len(content or b"") < _LARGEST_FILE:
                self._before[path] = span, content
                self._room -= len(content or b"")

    def mend_files(self) -> None:
        """Restore or delete each file that has gained a stand-in.

        A new file that only lacks an exported secret is kept. One with a placeholder key is not, since a real run would
        use it.
        """
        for path, (span, before) in self._before.items():
            now = read_at(path, 0, _LARGEST_FILE)
            if self._count(now, with_gaps=before is not None) > self._count(before or b""):
                with suppress(OSError):
                    path.unlink() if before is None else path.write_bytes(before)
                    span.add_note("undone, since what was written held a stand-in for a secret")
                    self._writer.save(span)
        self._remove_empty_files()

    def _remove_empty_files(self) -> None:
        """Opening a file to append has created it. If that was left out, its next writer would skip the header."""
        run = self._writer.run
        left_out = (span for span in run.spans if span.kind == "disk" and span.source == "skipped")
        for path in {
            Path(span.info["path"]) for span in left_out if span.request["how"] == "append"
        } - self._before.keys():
            with suppress(OSError):
                if path.is_file() and not (status := path.stat()).st_size and status.st_mtime >= run.created:
                    path.unlink()

    def _count(self, content: bytes, with_gaps: bool = True) -> int:
        marks = [PLACEHOLDER_PREFIX, ISSUED, *([BARE_MARK] if self.has_gaps and with_gaps else [])]
        return sum(content.count(mark.encode()) for mark in marks)
