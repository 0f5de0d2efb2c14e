"""The files that another process changes. We can't see it open them, so the folders are compared before and after.

They are stored as a tool's are (see `written`), and a served process leaves them as the real one did.
"""

from __future__ import annotations

import base64
import os
import re
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from ...wire.protocol import Stamps
from ...wire.stamps import path_stamp
from ...wire.system import WINDOWS, last_change, move_folder, one_spelling, with_slashes
from .. import boundary
from ..overrides import overrides
from . import activity, changes, mentions, overlay, paths, tool_outputs
from .process_inputs import NO_INPUTS, likely_inputs, mentioned_files

Version = tuple[int, int, int] | None  # None is a folder's

_MOST_ENTRIES = 3000
_COARSEST_DATE = 2 * 10**9  # nanoseconds, on some file systems
_LARGEST_COPIED = 20 * 1024 * 1024
_LARGEST_INPUT = 20 * 1024 * 1024
_NOT_WALKED = {".crewtui", ".git", ".venv", "venv", "node_modules", "site-packages", "__pycache__", ".cache"}
_REMOVAL = re.compile(r"(?:^|[;&] *)(?:rm|del|rmdir|rd) ([^;&|<>\n]+)")
_DATABASE = b"SQLite format 3"


class ProcessFiles:
    """The files that one command uses. Temporary ones are numbered, since their names differ in each run."""

    def __init__(self, line: str, words: list[str], folder: Path) -> None:
        text = f"{line} {folder}"
        mentioned = sorted((path for path in paths.temporary().copy() if path in text), key=text.index)
        self._temporary = {f"<temporary {number}>": path for number, path in enumerate(mentioned, 1)}
        candidates = (one_spelling(os.path.normpath(folder / word)) for word in words)
        self._named = {path for path in candidates if paths.is_in_project(path) and not paths.is_temporary(path)}
        # A replay may find something there to remove, although the recorded run did not.
        removed = (word for found in _REMOVAL.findall(line) for word in found.split() if not word.startswith("-"))
        self._removed = self._named & {os.path.normpath(folder / word) for word in removed}
        self._words = words
        self._outside: dict[str, Version] = {}
        self._line, self._folder = line, Path(os.path.normpath(folder))
        self._tools = activity.of_running_tools()
        self._before: dict[str, Version] = {}
        self._inputs: Stamps = {}
        self._began, self._earliest = 0.0, 0

    def lasting(self, text: str) -> str:
        for label, path in self._temporary.items():
            text = move_folder(text, path, label)
        return text

    def temporary_inputs(self) -> list[str]:
        """A line for each temporary file that it is given, to be part of its request."""
        files = (path for path, version in _versions(list(self._temporary.values())).items() if version)
        return sorted(f"{self.lasting(path)} has the hash {path_stamp('file', Path(path))}" for path in files)

    def before_start(self) -> None:
        if overrides.sandboxed:
            with paths.directly():
                _lend(paths.project.rstrip(os.sep), [_MOST_ENTRIES])
        if not overrides.recording:
            self._outside = _versions(self._files_outside())
        self._earliest = time.time_ns() - _COARSEST_DATE
        self._began, self._before = time.monotonic(), self._look()
        self._inputs = {path: path_stamp("file", Path(path)) for path in self._named if path in activity.made()}

    def after_end(self) -> tuple[Stamps, dict[str, str]]:
        """What it may have read, which is all that it leads to and left as it was, and what it wrote."""
        if overrides.sandboxed:
            with paths.directly():
                overlay.cover_new_copies(paths.project.rstrip(os.sep))
        after, before = self._look(), self._before
        still_open = {path for file, path in activity.open_files().copy().items() if not file.closed}
        differing = {path for path in after if path not in before or after[path] != before[path]}
        # In a project that is too large to walk whole, the second look may reach old files that the first did not.
        differing -= {path for path in differing - before.keys() if (new := after[path]) and new[1] < self._earliest}
        differing |= {path for path in (before.keys() | self._removed) - after.keys() if not os.path.lexists(path)}
        changed = {path for path in differing - still_open if activity.changed_at().get(path, 0) <= self._began}
        wrote = tool_outputs.within_bounds(self._entries(changed, after))
        read: Stamps = {}
        for path in (self._named | changed) & {path for path in after if after[path]}:
            name = self._name(path)
            if path in self._inputs and path in changed:  # it has worked on the program's own text in place
                read[f"file:{name}"] = self._inputs[path]
            elif path not in differing:
                read[f"file:{name}"] = path_stamp("file", Path(path))
            elif path in self._named or (f"file:{name}" not in wrote and not paths.is_temporary(path)):
                read[f"exists:{name}"] = "file"
        if not overrides.recording:
            read |= self._likely_inputs(after, differing | {path for path in self._named if after.get(path)})
        activity.changed_at().update(dict.fromkeys(changed, 0.0))
        for tool in self._tools:
            tool.replaced |= changed
            tool.created |= changed - before.keys()
        return read, wrote

    def put_back(self, wrote: Mapping[str, str]) -> None:
        for entry, encoded in wrote.items():
            sort, _, name = entry.partition(":")
            label, _, inside = name.partition("/")
            start, rest = (self._temporary[label], inside) if label in self._temporary else (paths.project, name)
            path = os.path.normpath(os.path.join(start, rest))
            if paths.is_temporary(path) or tool_outputs.may_be_put_back(path):
                with suppress(OSError):
                    _remove(path) if sort == "gone" else _put_back(sort, path, base64.b64decode(encoded))

    def _files_outside(self) -> list[str]:
        """The user's files beyond the project that it names. A program that it starts is no input."""
        with boundary.unwatched():
            named = {one_spelling(str(file)) for file in mentions.existing(self._words, [self._folder])}
            files = filter(os.path.isfile, named | mentioned_files(self._line, self._folder))
            outside = (path for path in files if not path.startswith(paths.project) and paths.is_users_own(path))
            return [path for path in outside if not (path.endswith(NO_INPUTS) or _is_installed_program(path))]

    def _likely_inputs(self, known: dict[str, Version], left_out: set[str]) -> Stamps:
        with boundary.unwatched():
            outside = dict(self._outside.items() & _versions(list(self._outside)).items())  # those that it left alone
            inputs = set(likely_inputs(self._line, self._folder, known)) - left_out | outside.keys()
            known = known | outside
            small = (path for path in inputs if (known.get(path) or (0,))[0] <= _LARGEST_INPUT)
            lasting = (path for path in small if not paths.is_temporary(path))
            return {f"maybe:{paths.name_of(path)}": path_stamp("maybe", Path(path)) for path in sorted(lasting)}

    def _entries(self, changed: set[str], after: dict[str, Version]) -> Iterator[tuple[str, bytes | None]]:
        for path in sorted(changed - after.keys(), reverse=True):
            yield f"gone:{self._name(path)}", b""
        for path in sorted(changed & after.keys(), key=lambda path: (path not in self._named, path)):
            name = self._name(path)
            yield (f"file:{name}", tool_outputs.content_of(path)) if after[path] else (f"folder:{name}", b"")

    def _name(self, path: str) -> str:
        return with_slashes(self.lasting(path)) if self.lasting(path) != path else paths.name_of(path)

    def _look(self) -> dict[str, Version]:
        first = [*self._temporary.values(), *sorted(self._named)]
        found = _versions([*first, paths.project.rstrip(os.sep)])
        others = tuple(paths.temporary().difference(self._temporary.values()))
        return {path: found[path] for path in found if not path.startswith(others) or self.lasting(path) != path}


def in_sandbox(text: str) -> str:
    """A sandboxed run starts a process in the overlay's copy of the project, so its paths must lead there."""
    project = paths.project.rstrip(os.sep)
    with paths.directly():
        copy = overlay.take_over(project)
    if WINDOWS:
        return move_folder(text, project, copy, separator=os.sep)
    return f"{text}/".replace(paths.project, f"{copy}/")[:-1]


def _lend(folder: str, room: list[int]) -> None:
    """Fill the overlay's copy of a folder. What is too large to copy is linked."""
    overlay.take_over(folder)
    for name in sorted(set(overlay.names_in(folder)) - {".crewtui"}):
        room[0] -= 1
        with suppress(OSError):
            shown = overlay.locate(path := os.path.join(folder, name), follow_link=False)
            if room[0] < 0 or name in _NOT_WALKED or os.path.islink(shown) or os.path.getsize(shown) > _LARGEST_COPIED:
                overlay.link_to_real(path)
            elif os.path.isdir(shown):
                _lend(path, room)
            else:
                overlay.take_over(path)


def _is_installed_program(path: str) -> bool:
    return path.endswith(".exe") or os.path.basename(os.path.dirname(path)) in ("bin", "sbin")


def _is_ours(path: str) -> bool:
    return path in activity.made() or paths.is_temporary(path)


def _remove(path: str) -> None:
    for each, version in reversed(_versions([path]).items()):
        if version is None or _is_ours(each):
            with boundary.unwatched():
                (os.unlink if version else os.rmdir)(each)
        elif not boundary.observations():
            changes.report(
                "delete", each, "", partial(os.unlink, each), partial(overlay.remove, each), only_if_known=True
            )


def _put_back(sort: str, path: str, content: bytes) -> None:
    with boundary.unwatched():
        os.makedirs(path if sort == "folder" else os.path.dirname(path), exist_ok=True)
        held = tool_outputs.content_of(path)
        if sort == "folder" or held == content:
            return None
        is_free = _is_ours(path) or not os.path.lexists(path)
    # A ledger that has grown since, or a database, is never taken back to an earlier state.
    if not is_free and (held is None or held.startswith((content or _DATABASE, _DATABASE)) or boundary.observations()):
        return None

    def really() -> None:
        overlay.give_up(path, keep_content=False)
        Path(path).write_bytes(content)

    def in_overlay() -> None:
        Path(overlay.take_over(path)).write_bytes(content)

    if is_free:
        changes.unreported(path, really, in_overlay)
    else:
        changes.report("write", path, "", really, in_overlay, only_if_known=True)
    return activity.note_replaced(path, is_new=held is None)


def _versions(candidates: list[str]) -> dict[str, Version]:
    """The versions of these paths and of everything inside them, shallowest first, up to a limit."""
    found: dict[str, Version] = {}
    with boundary.unwatched() if overlay.covered else paths.directly():
        for path in candidates:  # the list grows
            with suppress(OSError, ValueError):
                if path in found:
                    continue
                status = os.stat(path)
                if stat.S_ISREG(status.st_mode):
                    found[path] = status.st_size, last_change(status), status.st_ino
                elif stat.S_ISDIR(status.st_mode) and not os.path.islink(path):
                    found[path] = None
                    names = sorted(set(os.listdir(path)) - _NOT_WALKED)[: max(_MOST_ENTRIES - len(candidates), 0)]
                    candidates += (one_spelling(f"{path}{os.sep}{name}") for name in names)
    return found
