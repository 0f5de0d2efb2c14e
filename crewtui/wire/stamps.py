"""Stamps: short hashes of the things that a result depends on. A replay compares the recorded ones with today's.

A stamp's name is a sort, a colon and a subject, such as `file:prices.csv`:

    code:             a tool's source
    setting:NAME      one of a tool's settings
    objects:NAME      one of the program's variables that a tool can reach
    server:PATH       a file of an MCP server
    address:          a model's endpoint, where the environment gave it; None for the provider's own
    printed:          what the program printed before it asked a person; `printed:log` is what it logged
    variable:NAME     an environment variable
    credential:NAME   a secret, hashed with the journal's salt. It never leaves the journal
    package:NAME      an installed package, by version, or by content if it has none
    file:PATH         a file's content
    folder:PATH       the names in a folder
    exists:PATH       whether there is a file or a folder at all
    maybe:PATH        a file's content or a folder's names, which a command has probably read

The debugger takes today's stamp of a path by itself. For the other sorts it relies on the child.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

PATH_SORTS = ("file", "folder", "exists", "maybe")
_UNLISTED = {".crewtui", "__pycache__", ".git", ".DS_Store"}  # these come and go between runs
_LARGEST_HASHED = 64 * 1024 * 1024
_LARGEST_SHOWN = 256 * 1024
_SETTLED_SECONDS = 3  # a file system's clock may be too coarse to tell two quick changes apart


def stamp(data: str | bytes, salt: str = "") -> str:
    content = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return hashlib.blake2b(content, digest_size=8, key=salt.encode()).hexdigest()


def content_stamp(content: bytes) -> str:
    return stamp(content.replace(b"\r\n", b"\n"))  # a checkout may have either line end


def stamp_of_names(names: Iterable[str]) -> str:
    return stamp("/".join(sorted(set(names) - _UNLISTED)))


def path_stamp(sort: str, path: Path) -> str | None:
    try:
        if sort == "folder" or (sort == "maybe" and path.is_dir()):
            return stamp_of_names(os.listdir(path))  # noqa: PTH208
        if sort == "exists" or not path.is_file():
            return ("folder" if path.is_dir() else "file") if path.exists() else None
        if (status := path.stat()).st_size > _LARGEST_HASHED:
            return stamp(f"{status.st_size} {status.st_mtime_ns}")
        if status.st_size > _LARGEST_SHOWN and max(status.st_mtime, status.st_ctime) < time.time() - _SETTLED_SECONDS:
            return _stamp_of_version(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return content_stamp(path.read_bytes())
    except (OSError, ValueError):
        return None


@functools.lru_cache(maxsize=1024)
def _stamp_of_version(path: Path, *_version: int) -> str:
    """So that a big file is not read again for each call that depends on it."""
    return content_stamp(path.read_bytes())


def public_stamps(stamps: Mapping[str, str | None], is_one_secret: Callable[[str], bool]) -> dict[str, str | None]:
    """Those that may leave this machine. `is_one_secret` is asked about the path of each file.

    The hash of a credential, or of a file that is little more than one, would let anyone check a guess. An absent one
    reveals nothing, so its stamp stays.
    """

    def is_private(name: str) -> bool:
        sort, _, subject = name.partition(":")
        return sort == "credential" or (sort in ("file", "maybe") and is_one_secret(subject))

    return {name: value for name, value in stamps.items() if value is None or not is_private(name)}


def public_observations(observed: Mapping[str, Any], is_one_secret: Callable[[str], bool]) -> dict[str, Any]:
    """Without the private stamps, and without the files that a replay would write to disk."""
    public = {key: part for key, part in observed.items() if key != "wrote"}
    if isinstance(read := observed.get("read"), dict):
        public["read"] = public_stamps(read, is_one_secret)
    return public


def appended_text(data: bytes) -> str:
    """The `content` of an append. Large or binary data is described by its size and its stamp."""
    if len(data) <= _LARGEST_SHOWN and b"\0" not in data:
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode()
    return f"({len(data)} bytes, {stamp(data)})"
