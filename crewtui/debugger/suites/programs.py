"""The program that a case runs, and how that spells the case's inputs."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from ...definition.yaml_file import MAX_FILE_BYTES
from ...launch.program_files import entry_file, program_files, text_of
from ...launch.targets import configured, find_target, require_runnable
from ...launch.web_apps import web_app
from ...runs.errors import DebuggerError
from ...runs.plan import Engine, Target
from ...wire.names import PLACEHOLDER
from ...wire.protocol import Json
from ...wire.system import relative_path
from .cases import TABLES, Case, CaseFile

_PROJECT_MARKS = ("crew.y*ml", "crew.json*", "tasks.y*ml", "pyproject.toml", "main.py", "crew.py")
_DEFINITIONS = ("*.y*ml", "*.jsonc", "config*/*.y*ml", "agents/*.json*", "tasks/*.json*")


def project_of(cases: Path) -> Path:
    """The nearest folder that looks like a project, from the file's own up to the working directory."""
    below = [folder for folder in cases.parents if folder == cases.parent or folder.is_relative_to(Path.cwd())]
    return next((folder for folder in below if any(any(folder.glob(mark)) for mark in _PROJECT_MARKS)), Path.cwd())


class Programs:
    """A target that is given beats a case's own, which beats the file's."""

    def __init__(
        self,
        file: CaseFile,
        given: str | None = None,
        engine: Engine | None = None,
        python: str | None = None,
        argv: Sequence[str] = (),
        fallback: Target | None = None,
    ) -> None:
        self._file, self._given, self._fallback = file, given, fallback
        self._engine, self._python, self._argv = engine, python, tuple(argv)
        self._found: dict[str | None, Target] = {}
        self._spellings: dict[Target, _Spellings] = {}

    def target_of(self, case: Case | None) -> Target:
        own = None if self._given or case is None else case.target
        try:
            target = self._recorded(own) if isinstance(own, dict) else self._named(own or self._file.target)
        except DebuggerError as error:
            raise DebuggerError(f"{self._file.name}:{case.line}: {error}" if case and own else str(error)) from None
        return configured(replace(target, argv=self._argv or target.argv), self._engine, self._python)

    def inputs_of(self, case: Case, target: Target) -> Json:
        program = replace(target, entry=None)
        if program not in self._spellings:
            self._spellings[program] = _Spellings(target)
        spellings, is_table = self._spellings[program], self._file.path.suffix.lower() in TABLES
        respelt = {each: value for name, value in case.inputs.items() for each in spellings.of(name, is_table)}
        return respelt if is_table else respelt | case.inputs

    def _named(self, name: str | None) -> Target:
        if name not in self._found:
            beside = self._file.path.parent / (name or "")
            if self._given:
                self._found[name] = find_target(self._given)
            elif name:
                self._found[name] = find_target(str(beside) if beside.exists() else name)
            else:
                self._found[name] = self._fallback or self._own_project()
        return self._found[name]

    def _own_project(self) -> Target:
        target = find_target(str(project_of(self._file.path)))
        if app := web_app(target):
            raise DebuggerError(
                f"{app.file} is a {app.framework} app, so name what the cases run: --target MODULE:FUNCTION, for a "
                "function that returns the crew. Or turn a recorded request into a case, with `crewtui case`."
            )
        return target

    def _recorded(self, stored: Json) -> Target:
        folder = os.path.normpath(self._file.path.parent / str(stored.get("folder", ".")))
        try:
            target = msgspec.convert(stored | {"folder": folder, "python": None}, Target)
            Path(folder, target.path).resolve()  # which refuses a NUL
        except (msgspec.ValidationError, ValueError) as error:
            raise DebuggerError(f"this `target` is not as `crewtui case` wrote it: {error}") from None
        require_runnable(target)
        return target


def as_stored(target: Target, cases: Path) -> Json:
    """A target as a case holds it, so that it means the same in another checkout."""
    fields: dict[str, Any] = vars(target) | {"folder": relative_path(target.folder, cases.parent)}
    return {key: list(value) if key == "argv" else value for key, value in fields.items() if value and key != "python"}


class _Spellings:
    """The names that a program's files use, found without running it."""

    def __init__(self, target: Target) -> None:
        code, entry = program_files(target), entry_file(target)
        folders = {file.parent for file in [*code, *filter(None, [entry])]}
        definitions = {file for folder in folders for pattern in _DEFINITIONS for file in folder.glob(pattern)}
        small = (file for file in definitions if file.is_file() and file.stat().st_size <= MAX_FILE_BYTES)
        text = "\n".join([*code.values(), *map(text_of, small)])
        self._words = set(re.findall(r"\w+", "\n".join(code.values())))
        self._placeholders: dict[str, list[str]] = defaultdict(list)
        for name in sorted(set(PLACEHOLDER.findall(text))):
            self._placeholders[_folded(name)].append(name)

    def of(self, name: str, is_column: bool) -> list[str]:
        found = self._placeholders.get(_folded(name), [])
        # A Flow's state, or a key that the program reads by itself, is no placeholder.
        in_code = [each for each in (_folded(name), name) if is_column and each in self._words]
        return list(dict.fromkeys([*found, *in_code])) or [name]


def _folded(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.casefold())
