"""What a tool did to the project's files, so that serving the tool can leave them as running it would.

`observed["wrote"]` has base64 content under these names:

    file:PATH             a file that it wrote whole
    append:OFFSET:PATH    bytes that it added to a file
    folder:PATH           a folder that it made
    gone:PATH             a file that it deleted or moved away
"""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from .. import boundary, spans
from ..context import setting
from ..credentials import holds_secret
from ..overrides import overrides
from . import activity, appends, paths

_LARGEST_FILE = 10 * 1024 * 1024
_MOST_BYTES = 20 * 1024 * 1024  # for one call


@contextmanager
def collecting(tool: spans.OpenSpan) -> Iterator[None]:
    """Collect what a tool writes while it runs, including through files that the program opened earlier."""
    if tool.redoing:  # its own changes will only seem to be made
        _put_all_back(tool, through_open_files=False)
    being_written = (
        each for each in _flush_before(tool).items() if each[1] in activity.made() and "a" not in each[0].mode
    )
    positions = {file: _size(path) for file, path in being_written}
    try:
        yield
    finally:
        still_open = flush_open_files()
        changes = activity.changes_of(tool)
        with boundary.unwatched():
            for file, start in positions.items():
                if (path := still_open.get(file)) and (added := content_of(path, start)):
                    changes.appended.append((path, start, added))
            if not overrides.recording and (wrote := within_bounds(_entries(changes))):
                tool.observed["wrote"] = wrote


def put_back(tool: spans.OpenSpan) -> None:
    """Restore a served tool's files. Only missing files, and those that this process wrote whole, are touched."""
    if not tool.redoing:
        _put_all_back(tool)


def _put_all_back(tool: spans.OpenSpan, through_open_files: bool = True) -> None:
    still_open = {path: file for file, path in _flush_before(tool).items()}
    with boundary.unwatched():
        for name, encoded in tool.recorded.get("wrote", {}).items():
            sort, _, subject = name.partition(":")
            offset, _, subject = subject.partition(":") if sort == "append" else ("0", "", subject)
            path = os.path.normpath(os.path.join(paths.project, subject))
            with suppress(OSError, ValueError):
                is_ours = path in activity.made() and (through_open_files or path not in still_open)
                if may_be_put_back(path) and (is_ours or not os.path.lexists(path)):
                    _put_back(sort, path, int(offset), base64.b64decode(encoded), still_open.get(path))


def flush_open_files() -> dict[IO[Any], str]:
    """Flush the program's open files. Returns those that are still open for writing, with their paths."""
    appends.catch_up()
    flushed = {}
    for file, path in activity.open_files().copy().items() if activity.open_files() else ():
        with suppress(OSError, ValueError):  # it is closed, or the program will meet the same error
            file.flush()
            flushed[file] = path
    return flushed


def _flush_before(tool: spans.OpenSpan) -> dict[IO[Any], str]:
    """What is waiting in the buffers was not written by this tool."""
    with setting(spans.current, tool.parent):
        return flush_open_files()


def _put_back(sort: str, path: str, offset: int, content: bytes, open_file: IO[Any] | None) -> None:
    if sort == "gone":
        return os.unlink(path)
    os.makedirs(path if sort == "folder" else os.path.dirname(path), exist_ok=True)
    if sort == "file" or (sort == "append" and not (content_of(path, offset) or b"").startswith(content)):
        with open(path, "wb" if sort == "file" else "ab") as file:
            file.write(content)
        activity.made().add(path)
        if open_file:
            open_file.seek(0, os.SEEK_END)
    return None


def _entries(changes: activity.ToolChanges) -> Iterator[tuple[str, bytes | None]]:
    for path in filter(may_be_put_back, sorted(changes.replaced)):
        if os.path.isdir(path):
            yield f"folder:{paths.name_of(path)}", b""
        elif os.path.lexists(path):
            yield f"file:{paths.name_of(path)}", content_of(path)
        elif path not in changes.created:
            yield f"gone:{paths.name_of(path)}", b""
    for path, offset, content in changes.appended:
        if path not in changes.replaced and may_be_put_back(path):
            yield f"append:{offset}:{paths.name_of(path)}", content


def within_bounds(entries: Iterator[tuple[str, bytes | None]]) -> dict[str, str]:
    wrote, room = {}, _MOST_BYTES
    for name, content in entries:
        if content is not None and len(content) <= room and not holds_secret(content):
            wrote[name] = base64.b64encode(content).decode()
            room -= len(content)
    return wrote


def may_be_put_back(path: str) -> bool:
    """Whether the path may be restored. No link may lead it out of the project."""
    return paths.is_in_project(path) and paths.is_in_project(os.path.realpath(path))


def _size(path: str) -> int:
    with boundary.unwatched():
        return os.path.getsize(path) if os.path.isfile(path) else 0


def content_of(path: str, start: int = 0) -> bytes | None:
    if not os.path.isfile(path) or _size(path) - start > _LARGEST_FILE:
        return None
    with suppress(OSError), open(path, "rb") as file:
        file.seek(start)
        return file.read()
    return None
