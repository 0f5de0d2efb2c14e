"""Appending to a file: one `disk` span for each batch of bytes that reaches the system."""

from __future__ import annotations

import gc
import io
import os
import stat
import threading
from collections.abc import Callable
from typing import IO, Any

from ...wire.payloads import DiskResult
from ...wire.stamps import appended_text
from .. import boundary, generated_ids
from ..overrides import overrides
from . import activity, changes, overlay, paths

RawFile = io.FileIO  # as it is before `raw_files` replaces it
_LONGEST_LINE = 1024 * 1024

_appending: dict[int, tuple[str, os.stat_result]] = {}  # by descriptor
_collecting: set[int] = set()  # the thread that the garbage collector is running on
_put_off: list[tuple[str, bytes]] = []


class AppendedFile(RawFile):
    def write(self, data: Any) -> int:
        return write(self.fileno(), data, super().write)


class _WholeLines(io.BufferedWriter):
    """Passes bytes on as often as Python's own buffer does, but at a line's end, so that no span has half a line."""

    def __init__(self, raw: io.FileIO, size: int) -> None:
        super().__init__(raw, _LONGEST_LINE)
        self._size, self._waiting, self._writing = size, 0, threading.RLock()

    def write(self, data: Any) -> int:
        content = bytes(memoryview(data))
        with self._writing:
            self._waiting += len(content)
            end = (content.rfind(b"\n") + 1 or len(content)) if self._waiting > self._size else 0
            if end:
                super().write(content[:end])
                super().flush()
                self._waiting = len(content) - end
            return end + super().write(content[end:])

    def flush(self) -> None:
        self._waiting = 0
        super().flush()


def watch(descriptor: int, path: str) -> None:
    if not _appending:
        gc.callbacks.append(_note_collection)
    _appending[descriptor] = path, os.fstat(descriptor)


def path_of(descriptor: int) -> str | None:
    """The file that this descriptor appends to. Its number may since have been given to another."""
    path, status = _appending.get(descriptor, (None, None))
    return path if status and os.path.samestat(status, os.fstat(descriptor)) else None


def forget(descriptor: int) -> None:
    if descriptor in _appending:
        _appending[descriptor] = "", _appending[descriptor][1]


def open_descriptor(path: Any, flags: int) -> int:
    """An `opener` that goes through the watched `os.open`."""
    return os.open(path, flags, 0o666)


def open_file(
    file: Any,
    mode: str,
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Callable[[Any, int], int] | None = None,
) -> IO[Any]:
    """What `open` would build, over a raw file whose writes we see."""
    name = file if isinstance(file, int) else os.fspath(file)
    raw = AppendedFile(name, mode.replace("t", ""), closefd, opener)
    if buffering == 0:
        return raw
    size = buffering if buffering > 1 else getattr(os.fstat(raw.fileno()), "st_blksize", 0) or io.DEFAULT_BUFFER_SIZE
    buffered = io.BufferedRandom(raw, size) if "+" in mode else _WholeLines(raw, size)
    if "b" in mode:
        return buffered
    text = io.TextIOWrapper(buffered, encoding, errors, newline, line_buffering=buffering == 1)
    text.mode = mode  # type: ignore[misc]
    return text


def write(descriptor: int, data: Any, really: Callable[[Any], int]) -> int:
    path = path_of(descriptor)
    if not path or paths.is_direct.get() or not boundary.watching() or not (content := bytes(memoryview(data))):
        return really(data)
    if threading.get_ident() in _collecting:
        # The collector closes a forgotten file at any moment, even while this thread is talking to the debugger.
        _put_off.append((path, content))
    else:
        catch_up()
        _append(path, content, descriptor, really)
    return len(content)


def catch_up() -> None:
    while _put_off:
        path, content = _put_off.pop(0)
        with RawFile(path, "a", opener=open_descriptor) as file:
            _append(path, content, file.fileno(), file.write)


def _append(path: str, content: bytes, descriptor: int, really: Callable[[Any], int]) -> None:
    text = appended_text(content)
    facts = {"bytes": len(content)} | ({"ids": ids} if (ids := generated_ids.found_in(text)) else {})
    span = changes.open_span({"how": "append", "path": paths.name_of(path), "content": text}, path, **facts)

    def append() -> DiskResult:
        rest = memoryview(content)
        while rest:
            rest = rest[really(rest) :]
        is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
        offset = os.lseek(descriptor, 0, os.SEEK_CUR) - len(content) if is_file else 0  # others may be appending too
        with paths.directly():
            if overrides.sandboxed:
                changes.note_copies(span, path)
            elif (copy := overlay.locate(path)) != path:  # an earlier change was left out, so there are two files
                has_copy_open = os.path.exists(copy) and os.path.samestat(os.fstat(descriptor), os.stat(copy))
                with open(path if has_copy_open else copy, "ab") as other:
                    offset = other.tell() if has_copy_open else offset
                    other.write(content)
        return {"offset": offset}

    def leave_out(recorded: DiskResult | None) -> DiskResult | None:
        """The real file holds the bytes, unless they are a stand-in's. A file rewritten in the overlay lacks them."""
        with paths.directly():
            if not recorded or (path in activity.made() and overlay.locate(path) != path):
                with open(overlay.take_over(path), "ab") as copy:
                    copy.write(content[: (recorded or {}).get("size")])
                changes.note_copies(span, path)
        return recorded

    result = span.run(lambda _: append(), leave_out)
    if result and "lines" in result:
        end = len(b"".join(line + b"\n" for line in content.split(b"\n")[:-1][: result["lines"]]))
        for part in filter(None, [content[:end], content[end:]]):
            _append(path, part, descriptor, really)
    elif result:
        size = result.get("size", len(content))
        for tool in activity.of_running_tools():
            tool.appended.append((path, result["offset"], content[:size]))
        if size < len(content):
            _append(path, content[size:], descriptor, really)


def _note_collection(phase: str, _info: dict[str, int]) -> None:
    (_collecting.add if phase == "start" else _collecting.discard)(threading.get_ident())
