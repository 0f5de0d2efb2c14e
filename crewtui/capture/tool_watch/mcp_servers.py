"""An MCP server: how it is known in every checkout, and which files and settings its answers depend on."""

from __future__ import annotations

import functools
import itertools
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ...wire.names import plain_name
from ...wire.project_files import is_project_file, project_folder, project_path
from ...wire.protocol import Json, Stamps
from ...wire.secrets import is_credential
from ...wire.stamps import path_stamp
from ...wire.system import WINDOWS
from .. import boundary, environment, spans
from ..files import mentions
from ..kept import kept
from ..overrides import overrides
from . import packages
from .ledger import stamps_of_value
from .mcp_memory import Habits, habits_of_functions
from .portable import portable, without_inherited

_FROM_THE_SHELL = {"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"}  # every server is given these
if WINDOWS:
    _FROM_THE_SHELL = {"APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATH", "PATHEXT", "PROCESSOR_ARCHITECTURE"}
    _FROM_THE_SHELL |= {"SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE"}


@dataclass
class Listing:
    """What is known of a server in this run."""

    name: str = "mcp"
    tools: dict[str, Json] = field(default_factory=dict)
    remembered: list[str] = field(default_factory=list)  # the calls that have changed its memory

    def only_reads(self, tool: str) -> bool:
        listed = self.tools.get(tool) or next(
            (each for name, each in self.tools.items() if plain_name(name) == plain_name(tool)), {}
        )
        return bool((listed.get("annotations") or {}).get("readOnlyHint"))


_listings: dict[str, Listing] = {}


@dataclass
class McpServer:
    command: list[str]  # empty for a server that is reached by its URL
    url: str
    options: dict[str, str]  # its variables, or the headers that it is sent
    folder: Path

    @classmethod
    def described_by(cls, description: Any) -> McpServer:
        """The MCP library's parameters, and CrewAI's configs and transports, all use these names."""
        command = [description.command, *description.args] if hasattr(description, "command") else []
        options = dict(getattr(description, "env" if command else "headers", None) or {})
        folder = Path(getattr(description, "cwd", None) or ".").absolute()
        return cls([str(word) for word in command], str(getattr(description, "url", "")), options, folder)

    @functools.cached_property
    def address(self) -> str:
        """Its command or its URL, without credentials or this machine's folders."""
        if not self.command:
            url = urlsplit(self.url)
            text = f"{url.netloc.rpartition('@')[2]}{url.path}"
        else:
            program = re.sub(r"^python[\d.]*(\.exe)?$", "python", Path(self.command[0]).name)
            text = portable(" ".join([program, *self.command[1:]])).replace("<project>/", "")
        for secret in self._secrets:
            text = text.replace(secret, "<secret>")
        return text

    @property
    def listing(self) -> Listing:
        return _listings.setdefault(self.address, Listing())

    @property
    def everything_sent(self) -> str:
        return " ".join([*self.command, self.url, *map(str, self.options.values())])

    @functools.cached_property
    def stamps(self) -> Stamps:
        """The stamps of the server's settings."""
        query = dict(parse_qsl(urlsplit(self.url).query))
        options = {
            name: value for name, value in without_inherited(self.options).items() if name not in _FROM_THE_SHELL
        }
        asked_for = {
            name: self.options[name] for name in self._names_in_its_code - _FROM_THE_SHELL if name in self.options
        }
        settings = {
            "address": self.address,
            "secret": self._secrets,
            "query": query,
            "options": options,
            "variables": asked_for,
        }
        stamps = stamps_of_value("setting:server", settings)
        with boundary.unwatched():
            return stamps | packages.stamps_of(name.partition(".")[0] for name in self._modules)

    @functools.cached_property
    def habits(self) -> dict[str, Habits]:
        """What each of the server's tools does to its memory, where the source can be read."""
        return habits_of_functions(text for file, text in self._code.items() if file.suffix == ".py")

    def files(self, arguments: Any = None) -> list[str]:
        """Its code, and the files and folders that its code, its variables or a call's arguments name."""
        if not self.command:
            return []
        given = [each for each in (arguments.values() if isinstance(arguments, dict) else ()) if isinstance(each, str)]
        variables = [
            str(self.options[name]) for name in self._names_in_its_code - _FROM_THE_SHELL if name in self.options
        ]
        names = [*self._names_in_its_code, *variables, *given]
        with boundary.unwatched():
            places = [*self._folders, *(file.parent for file in self._code)]
            inside = {file for folder in mentions.own_folders(names, places) for file in mentions.files_in(folder)}
            data = [
                *sorted(mentions.own_folders(given, places)),
                *sorted(mentions.existing(names, places)),
                *sorted(inside),
            ]
        files = dict.fromkeys([*self._code, *(file for file in data if file.suffix != ".log")])
        return [project_path(str(file)) for file in itertools.islice(files, mentions.MOST_FILES)]

    @functools.cached_property
    def _secrets(self) -> list[str]:
        words = [part for word in self.command for part in word.split("=", 1)] or urlsplit(self.url).path.split("/")
        found = [
            word
            for before, word in zip(["", *words], words, strict=False)
            if (before.startswith("-") and is_credential(before, word))
            or environment.has_placeholder(word)
            or environment.holds_secret(word)
        ]
        for secret in found:
            spans.hide(secret)
        return found

    @functools.cached_property
    def _modules(self) -> list[str]:
        return [word for before, word in zip(self.command, self.command[1:], strict=False) if before == "-m"]

    @functools.cached_property
    def _folders(self) -> list[Path]:
        """Its working directory, and any folder that its command names."""
        named = (self.folder / word for word in self.command[1:])
        return [self.folder, self.folder / "src", *(each for each in named if os.path.isdir(each))]  # noqa: PTH112

    @functools.cached_property
    def _code(self) -> dict[Path, str]:
        """The files that its command names, and those that they import, with the text of each."""
        with boundary.unwatched():
            words = [word.rpartition("=")[2].partition(":")[0] or word for word in self.command[1:]]
            words += [*self.command[1:], *(name for module in self._modules for name in mentions.files_of(module))]
            program = [file for file in mentions.existing(self.command[:1], self._folders) if _is_own_program(file)]
            return mentions.with_imports([*program, *mentions.existing(words, self._folders)], self._folders)

    @functools.cached_property
    def _names_in_its_code(self) -> set[str]:
        return {name for text in self._code.values() for name in mentions.quoted_names(text)}


def file_stamps(names: Iterable[str]) -> Stamps:
    """A file that is as the server left it in an earlier run has not changed, and gets no stamp."""
    return {f"server:{name}": now for name, now in as_they_are(names).items() if _left(name, now) not in overrides.kept}


def as_they_are(names: Iterable[str]) -> Stamps:
    with boundary.unwatched():
        paths = {name: project_folder() / name for name in names}
        return {name: path_stamp("folder" if path.is_dir() else "file", path) for name, path in paths.items()}


def note_own_writes(before: Stamps, after: Stamps) -> None:
    for name, now in after.items():
        if now != before.get(name) and not name.endswith(mentions.SOURCES):
            kept(_left(name, now), lambda: True)


def _left(name: str, content: str | None) -> str:
    return f"an MCP server left {name} as {content}"


def _is_own_program(file: Path) -> bool:
    return is_project_file(str(file)) and not (file.parent.parent / "pyvenv.cfg").exists()
