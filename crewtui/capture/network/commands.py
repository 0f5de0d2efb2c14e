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
from ...wire.system import WINDOWS, is_on_a_drive, with_slashes
from .. import boundary, environment, spans
from ..files import paths
from ..files.process_changes import ProcessFiles, in_sandbox
from ..overrides import overrides
from . import libraries
from .request_span import LARGEST_STORED, RequestSpan, shown

_PROBE = re.compile(
    r"\S*(uname|lscpu|sysctl|nproc|sw_vers|ldconfig)\b|\S+ (--version|-V|version)$|\S*git (rev-parse|describe)"
)
_OPTION = re.compile(r"""([\w-]+)(?:=|: ?)["']?((?:Bearer |Basic )?[^\s"'&]+)|--([\w-]+) +["']?([^\s"'-][^\s"']*)""")
_WORD = re.compile(r"""[^\s"'<>|;&=()]+""")
_HOST = re.compile(r"""https?://(?:[^\s/"']*@)?([\w.:-]+)""")
_FETCHES = re.compile(r"(\S*/)?(curl|wget)(\.exe)? ")
_SENDS = re.compile(r" (-[a-zA-Z]*[XdFT]|--(request|data|form|json|upload|post|method|body))")
_MOST_WORDS = 200


def _as_on_posix(word: str) -> str:
    """Backslashes would get a word quoted, and the command would not match its recording from another system."""
    is_path = is_on_a_drive(word) or re.fullmatch(r"[\w.-]+(\\[\w.-]+)+", word)
    return "python" if word == sys.executable else with_slashes(word) if is_path else word


class Command:
    """`options` are those of `Popen`. `given` is all that will be written to its input, if that is known."""

    def __init__(self, args: Any, options: Mapping[str, Any], given: str | bytes | None = None) -> None:
        is_line = isinstance(args, (str, bytes, os.PathLike))
        self._words = [os.fsdecode(each) for each in ([args] if is_line else args)]
        line = self._words[0] if is_line else shlex.join(map(_as_on_posix, self._words) if WINDOWS else self._words)
        self._options, self._given = options, given
        self._folder = Path(os.fsdecode(options.get("cwd") or ".")).absolute()
        words = list(dict.fromkeys([*self._words, *_WORD.findall(" ".join(self._words))][:_MOST_WORDS]))
        self.files = ProcessFiles(
            " ".join(self._words) if WINDOWS else line, [each for each in words if each != sys.executable], self._folder
        )
        # Another checkout has another environment.
        self.line = self.files.lasting(line).replace(sys.executable, "python")

    @property
    def is_housekeeping(self) -> bool:
        is_probe = _PROBE.match(self.line) and libraries.called_by_a_library()
        return bool(is_probe or libraries.called_by(*libraries.PROBES))

    def call(self) -> RequestSpan:
        for name, value in (filter(None, groups) for groups in _OPTION.findall(self.line)):
            if is_credential(name, value):
                spans.hide(value)
        names = re.findall(r"\$\{?([A-Za-z_]\w*)", self.line)  # the shell reads these
        names += re.findall(r"%([A-Za-z_]\w*)%", self.line) if WINDOWS else ()
        used = [f"{'credential' if is_credential_name(name) else 'variable'}:{name}" for name in names]
        stamps: Stamps = {name: environment.stamp_of(name) for name in used}
        with boundary.unwatched():
            data = self._input()
            lines = [*self._settings(stamps), *self.files.temporary_inputs(), *([shown(data)] if data else [])]
        return RequestSpan(
            "process",
            self.line,
            self.line,
            "\n".join(lines),
            effect="writes",
            target=self.line,
            stamps=stamps,
            unservable=data is None,
            **self._server(),
        )

    def _server(self) -> Any:
        """The host that it names. A download may only read, so it is in doubt after a new write to that host."""
        if not (found := _HOST.search(self.line)):
            return {}
        only_fetches = _FETCHES.match(self.line) and not _SENDS.search(self.line)
        return {"host": found[1], "opaque": True} if only_fetches else {"host": found[1]}

    def before_start(self, args: Any, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """Returns the arguments and the options to start it with."""
        environment.require_real_keys(self.line)
        self.files.before_start()
        if not overrides.sandboxed:
            return args, options
        words = [word if word == sys.executable else in_sandbox(word) for word in self._words]
        is_line = isinstance(args, (str, bytes, os.PathLike))
        return words[0] if is_line else words, options | {"cwd": in_sandbox(str(self._folder))}

    def _settings(self, stamps: Stamps) -> list[str]:
        folder = paths.name_of(self.files.lasting(os.path.normpath(self._folder)))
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
                data = os.read(descriptor, status.st_size)
                os.lseek(descriptor, -len(data), os.SEEK_CUR)
                return data
        return None
