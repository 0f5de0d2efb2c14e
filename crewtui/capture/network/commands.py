"""How a command is matched, and what it depends on beside its words."""

from __future__ import annotations

import os
import re
import shlex
import stat
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...wire.protocol import Stamps
from ...wire.secrets import is_credential, is_credential_name
from ...wire.stamps import path_stamp
from .. import boundary, environment, spans
from ..files import places
from . import libraries
from .outside import LARGEST_STORED, Call, shown

_PROBE = re.compile(
    r"\S*(uname|lscpu|sysctl|nproc|sw_vers|ldconfig)\b|\S+ (--version|-V|version)$|\S*git (rev-parse|describe)"
)
_OPTION = re.compile(r"""([\w-]+)(?:=|: ?)["']?((?:Bearer |Basic )?[^\s"'&]+)|--([\w-]+) +["']?([^\s"'-][^\s"']*)""")
_WORD = re.compile(r"""[^\s"'<>|;&=()]+""")
_MOST_WORDS = 200


class Command:
    """`options` are those of `Popen`. `given` is all that will be written to its input, if that is known."""

    def __init__(self, args: Any, options: Mapping[str, Any], given: str | bytes | None = None) -> None:
        is_line = isinstance(args, (str, bytes, os.PathLike))
        self._words = [os.fsdecode(each) for each in ([args] if is_line else args)]
        line = self._words[0] if is_line else shlex.join(self._words)
        self.line = line.replace(sys.executable, "python")  # another checkout has another environment
        self._options, self._given = options, given
        self._folder = Path(os.fsdecode(options.get("cwd") or ".")).absolute()
        self._files_before: dict[Path, tuple[int, int] | None] = {}

    @property
    def is_housekeeping(self) -> bool:
        is_probe = _PROBE.match(self.line) and libraries.called_by_a_library()
        return bool(is_probe or libraries.called_by(*libraries.PROBES))

    def call(self) -> Call:
        for name, value in (filter(None, groups) for groups in _OPTION.findall(self.line)):
            if is_credential(name, value):
                spans.hide(value)
        names = re.findall(r"\$\{?([A-Za-z_]\w*)", self.line)  # the shell reads these
        used = [f"{'credential' if is_credential_name(name) else 'variable'}:{name}" for name in names]
        stamps: Stamps = {name: environment.stamp_of(name) for name in used}
        with boundary.unwatched():
            data = self._input()
            lines = [*self._settings(stamps), *([shown(data)] if data else [])]
        return Call(
            "process",
            self.line,
            self.line,
            "\n".join(lines),
            effect="writes",
            target=self.line,
            stamps=stamps,
            unservable=data is None,
        )

    def before_start(self) -> None:
        environment.require_real_keys(self.line)
        words = dict.fromkeys([*self._words, *_WORD.findall(" ".join(self._words))][:_MOST_WORDS])
        paths = (self._folder / word for word in words if word != sys.executable)
        self._files_before = {path: _state(path) for path in paths if places.is_in_project(os.path.normpath(path))}

    def files_used(self) -> Stamps:
        """We can't see what it opens. Of the files that it names, it may have read those that it left as they were."""
        stamps: Stamps = {}
        for path, before in self._files_before.items():
            if now := _state(path):
                sort = "file" if now == before else "exists"
                stamps[f"{sort}:{places.name_of(os.path.normpath(path))}"] = path_stamp(sort, path)
        return stamps

    def _settings(self, stamps: Stamps) -> list[str]:
        folder = places.name_of(os.path.normpath(self._folder))
        lines = [] if folder == "." else [f"in {folder}"]
        for key, setting in sorted((self._options.get("env") or {}).items()):
            name, value = os.fsdecode(key), os.fsdecode(setting)
            if os.environ.get(name) == value or name.endswith("PATH"):
                continue
            if not is_credential(name, value):
                lines.append(f"{name}={value}")
            elif not environment.has_placeholder(value):
                spans.hide(value)
                stamps[f"credential:{name}"] = boundary.credential_stamp(value)
        return lines

    def _input(self) -> bytes | None:
        """None if the program, or another process, will feed it as it runs."""
        source = self._options.get("stdin")
        if self._given is not None:
            return self._given.encode(errors="replace") if isinstance(self._given, str) else bytes(self._given)
        if source is None or source == subprocess.DEVNULL:
            return b""
        with suppress(OSError):
            status = os.fstat(descriptor := source if isinstance(source, int) else source.fileno())
            if stat.S_ISREG(status.st_mode) and status.st_size <= LARGEST_STORED:
                return os.pread(descriptor, status.st_size, os.lseek(descriptor, 0, os.SEEK_CUR))
        return None


def _state(path: Path) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        if stat.S_ISREG((status := path.stat()).st_mode):
            return status.st_size, status.st_mtime_ns
    return None
