"""The files that a recorder writes, one for each run, and the folder that holds them.

A file has one JSON object per line, and only grows: a `Head`, a `Source`, the messages of `protocol` with the time of
each in `at`, and an `End`. Work that outlives its request adds more messages, and another `End`. Model requests
are shortened by `conversations`. The writer holds the file's lock for as long as the run is under way.
"""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict

from .entries import Entry
from .protocol import ErrorInfo, Json
from .system import is_locked

FORMAT = 3
FOLDER = "recorded"  # inside the state folder
SUFFIX = ".crewlog"
DEFAULT_CAP = 1000 * 1024 * 1024
LARGEST_FILE = 256 * 1024 * 1024
SETTINGS_VARIABLE = "CREWTUI_RECORD"
BLOCK = 4096  # a file takes up whole blocks
_FINISHED = b'"status":"finished"}\n'
_FULL, _AFTER_SWEEP = 0.9, 0.8  # shares of the cap. The rest is for what is written until the next sweep


class Settings(TypedDict):
    """What `crewtui record` tells each of its command's processes."""

    project: str
    folder: str  # the state folder
    cap: int  # bytes
    price_list: str | None
    report_to: tuple[int, str] | None  # a port on loopback, and the word that each datagram begins with


class Head(TypedDict):
    crewlog: int  # the format
    created: float
    label: str
    trace_id: str | None
    engine: Literal["builtin", "crewai"]
    folder: str  # the project's, as the run's values spell it
    within: str  # the same, relative to where the recording was started
    kind: Literal["script", "function", "entry"]
    path: str
    inputs: Json  # of its first kickoff


class Source(TypedDict):
    """What a replay calls. It has a line of its own, since it may be long and no list needs it."""

    argv: list[str]
    entry: Entry | None


class End(TypedDict):
    type: Literal["end"]
    error: ErrorInfo | None
    result: str
    cost: float | None
    log: str  # what the recorder has to say about the run
    status: Literal["finished", "failed", "interrupted"]  # last, so that a file's last bytes tell it


class Swept(NamedTuple):
    files: int  # that are left
    size: int  # of those, on disk
    dropped: int


def sweep(folder: Path, cap: int) -> Swept:
    """If the folder is nearly full, delete the oldest runs: first those that went well, and none that is under way."""
    sizes = {}
    with os.scandir(folder) as entries:
        for entry in (entry for entry in entries if entry.name.endswith(SUFFIX)):
            with contextlib.suppress(OSError):  # another process is sweeping too
                sizes[entry.name] = -(-entry.stat().st_size // BLOCK) * BLOCK
    size, dropped = sum(sizes.values()), 0
    if size > cap * _FULL:
        for only_finished in (True, False):
            for name in sorted(sizes):  # a name begins with the time
                if size <= cap * _AFTER_SWEEP:
                    break
                try:
                    if (only_finished and not _has_finished(folder / name)) or is_locked(folder / name):
                        continue
                    (folder / name).unlink()
                    dropped += 1
                except FileNotFoundError:
                    pass
                except OSError:
                    continue
                size -= sizes.pop(name)
    return Swept(len(sizes), size, dropped)


def _has_finished(path: Path) -> bool:
    with path.open("rb", buffering=0) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(_FINISHED), 0))
        return file.read() == _FINISHED
