"""Wrappers for the few functions that all of Python's file handling comes down to.

Imports don't go through them. Outside a tool, and with nothing in the overlay, a read goes straight to the original.
"""

from __future__ import annotations

import atexit
import builtins
import inspect
import io
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ...wire.system import as_it_lands, expose_file_calls
from .. import boundary, credentials
from ..native_functions import replace
from ..patching import Original, Wrapper
from . import activity, appends, changes, listings, overlay, paths, reads, tool_outputs

_CHANGING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# These modules take a reference of their own to a function as they are imported.
_EARLY_HOLDERS = ("tarfile", "bz2", "aiofiles.threadpool", "aiofiles.os")
_EARLY_CLASSES = (("pathlib", "_NormalAccessor"), ("glob", "_StringGlobber"))  # of Python 3.10 and 3.13


def install() -> None:
    paths.settle()
    expose_file_calls()
    wrappers: dict[str, Wrapper] = {
        "open": _open_descriptor,
        "write": _write,
        "stat": partial(_look, reads.note_status, True),
        "lstat": partial(_look, reads.note_status, False),
        "access": _access,
        "readlink": partial(_look, None, False),
        "chdir": partial(_look, None, True),
        "getcwd": lambda original: overlay.as_seen(original()),
        "listdir": listings.list_names,
        "scandir": listings.list_entries,
        "truncate": _truncate,
        "mkdir": _make_folder,
        "rmdir": _remove_folder,
        "symlink": partial(_link, overlay.link),
        "link": partial(_link, overlay.duplicate),
        **dict.fromkeys(("remove", "unlink"), _remove),
        **dict.fromkeys(("rename", "replace"), _move),
        **dict.fromkeys(("chmod", "chown", "utime", "setxattr", "mkfifo"), _change_in_place),
        "listxattr": partial(_look, None, True),
        "getxattr": partial(_look, None, True),
    }
    for name, wrapper in wrappers.items():
        replace(os, name, wrapper)
    replace(io, "open", _open)
    builtins.open = io.open
    _update_references([io.open, *(getattr(os, name) for name in wrappers if hasattr(os, name))])
    atexit.register(tool_outputs.flush_open_files)  # the child leaves without the clean-up that would close them


def _update_references(replacements: list[Any]) -> None:
    by_original = {id(each.__wrapped__): each for each in replacements}
    for supported in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        supported.update([each for each in replacements if each.__wrapped__ in supported])
    classes = [getattr(sys.modules.get(module), name, None) for module, name in _EARLY_CLASSES]
    for holder in filter(None, [*map(sys.modules.get, _EARLY_HOLDERS), *classes]):
        for name in list(vars(holder)):
            if replacement := by_original.get(id(getattr(holder, name, None))):
                setattr(holder, name, replacement)
    closer = getattr(sys.modules.get("tempfile"), "_TemporaryFileCloser", object)  # it has `os.unlink` as a default
    for method in filter(inspect.isfunction, vars(closer).values()):
        if method.__defaults__:
            method.__defaults__ = tuple(by_original.get(id(each), each) for each in method.__defaults__)


def _is_plain_read() -> bool:
    return paths.is_direct.get() or not (overlay.covered or boundary.observations())


def _path(given: Any, folder_descriptor: int | None = None) -> str | None:
    return None if paths.is_direct.get() else paths.absolute(given, folder_descriptor)


# Opening


def _open(original: Original, file: Any, mode: Any = "r", *args: Any, **options: Any) -> Any:
    is_read = mode in ("r", "rb", "rt")
    if is_read and isinstance(file, (str, os.PathLike)) and not paths.is_direct.get():
        credentials.learn_from_file(os.fsdecode(file))
        if _is_plain_read() and (path := paths.absolute(file)):
            reads.note("file", path)
    if (is_read and _is_plain_read()) or paths.is_direct.get() or not isinstance(mode, str):
        return original(file, mode, *args, **options)
    options |= zip(("buffering", "encoding", "errors", "newline", "closefd", "opener"), args, strict=False)
    options["opener"] = options.get("opener") or appends.open_descriptor
    is_text_unbuffered = options.get("buffering") == 0 and "b" not in mode
    is_binary_encoded = "b" in mode and options.get("encoding") is not None
    appending = "a" in mode or (isinstance(file, int) and "w" in mode and appends.path_of(file))
    build = appends.open_file if appending and not (is_text_unbuffered or is_binary_encoded) else original
    opened = build(file, mode, **options)
    if not is_read and (path := paths.descriptors.get(opened.fileno())) and opened.seekable():
        activity.open_files()[opened] = path
    return opened


def _open_descriptor(original: Original, path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> Any:
    really = partial(original, path, flags, mode, dir_fd=dir_fd)
    if (name := _path(path, dir_fd)) is None:
        return really()

    def in_overlay() -> Any:
        return paths.naming(path, lambda: original(overlay.take_over(name), flags, mode))

    is_append = flags & _CHANGING and flags & os.O_APPEND and not flags & os.O_TRUNC
    if flags & os.O_EXCL:
        with paths.directly():
            paths.note_if_temporary(name)
    if not flags & _CHANGING:
        descriptor = _look(_note_content, True, original, path, flags, mode, dir_fd=dir_fd)
    elif is_append or _must_fail(name, flags):
        if flags & os.O_RDWR or not is_append:
            reads.note("file" if is_append else "exists", name)
        descriptor = changes.unreported(name, really, in_overlay)
    else:
        descriptor = changes.write(name, really, in_overlay, truncates=bool(flags & os.O_TRUNC))
    paths.descriptors[descriptor] = name
    if flags & _CHANGING:
        activity.changed_at()[name] = time.monotonic()
    appends.forget(descriptor)
    if is_append and not paths.is_housekeeping(name):
        appends.watch(descriptor, name)
    return descriptor


def _must_fail(path: str, flags: int) -> bool:
    with paths.directly():
        return bool(flags & os.O_EXCL if os.path.exists(overlay.locate(path)) else not flags & os.O_CREAT)


def _note_content(path: str) -> None:
    with paths.directly():
        is_folder = os.path.isdir(overlay.locate(path))
    reads.note("exists" if is_folder else "file", path)


def _write(original: Original, descriptor: int, data: Any, /) -> int:
    if not appends.path_of(descriptor):
        return int(original(descriptor, data))
    with as_it_lands(descriptor, data) as landing:
        return min(appends.write(descriptor, landing, partial(original, descriptor)), memoryview(data).nbytes)


# Looking


def _look(
    note: Callable[[str], None] | None, follows_link: bool, original: Original, path: Any, *args: Any, **options: Any
) -> Any:
    if not _is_plain_read() and (name := paths.absolute(path, options.get("dir_fd"))):
        if note:
            note(name)
        with paths.directly():
            shown = overlay.locate(name, options.get("follow_symlinks", follows_link))
            if shown != name or (overlay.covered and overlay.holds(os.getcwd())):
                return paths.naming(path, lambda: original(shown, *args, **options))
    return original(path, *args, **options)


def _access(original: Original, path: Any, *args: Any, **options: Any) -> Any:
    return _look(partial(reads.note, "exists"), True, original, path, *args, **options)


# Changing


def _truncate(original: Original, path: Any, length: int) -> Any:
    really = partial(original, path, length)
    if (name := _path(path)) is None:
        return really()
    return changes.write(name, really, lambda: original(overlay.take_over(name), length), truncates=False)


def _remove(original: Original, path: Any, *, dir_fd: int | None = None) -> Any:
    really = partial(original, path, dir_fd=dir_fd)
    if (name := _path(path, dir_fd)) is None:
        return really()
    return paths.naming(path, partial(changes.delete, name, really))


def _move(original: Original, src: Any, dst: Any, **options: Any) -> Any:
    really = partial(original, src, dst, **options)
    source, destination = _path(src, options.get("src_dir_fd")), _path(dst, options.get("dst_dir_fd"))
    return paths.naming(src, partial(changes.move, source, destination, really)) if source and destination else really()


def _make_folder(original: Original, path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> Any:
    really = partial(original, path, mode, dir_fd=dir_fd)
    if (name := _path(path, dir_fd)) is None:
        return really()
    with paths.directly():
        paths.note_if_temporary(name)
        exists = os.path.lexists(shown := overlay.locate(name, follow_link=False))
    if exists:
        return paths.naming(path, lambda: original(shown))
    changes.unreported(name, really, lambda: paths.naming(path, lambda: original(overlay.take_over(name), mode)))
    for observed in boundary.observations():  # a tool that looks for its folder only to create it doesn't depend on it
        observed.get("read", {}).pop(f"exists:{paths.name_of(name)}", None)
    return None if paths.is_housekeeping(name) else activity.note_replaced(name, is_new=True)


def _remove_folder(original: Original, path: Any, *, dir_fd: int | None = None) -> Any:
    really = partial(original, path, dir_fd=dir_fd)
    if (name := _path(path, dir_fd)) is None:
        return really()
    in_overlay = partial(paths.naming, path, partial(overlay.remove_folder, name))
    with paths.directly():
        if overlay.covered and os.path.isdir(name) and os.listdir(name) and not overlay.names_in(name):
            return in_overlay()  # its files only seem to have been deleted
    return changes.unreported(name, really, in_overlay)


def _link(make: Callable[[str, str], None], original: Original, src: Any, dst: Any, *args: Any, **options: Any) -> Any:
    really = partial(original, src, dst, *args, **options)
    if (name := _path(dst, options.get("dir_fd"))) is None:
        return really()
    return changes.unreported(name, really, lambda: make(os.fsdecode(src), name))


def _change_in_place(original: Original, path: Any, *args: Any, **options: Any) -> Any:
    really = partial(original, path, *args, **options)
    if (name := _path(path, options.get("dir_fd"))) is None:
        return really()

    def in_overlay() -> None:
        original(overlay.take_over(name, options.get("follow_symlinks", True)), *args, **options)

    return paths.naming(path, lambda: changes.unreported(name, really, in_overlay))
