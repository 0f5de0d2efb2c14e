"""A hash of what a function's code does: its own source, and the project's functions and constants that it uses.

The hash reads source rather than values, so it is the same on another machine, and comments, layout and the rest of
the file (which may hold prompts) don't touch it. Take it soon after import, while the files match the running code.
Format 1's fingerprints build on this reader, so a change to what it reads stops the tools of old runs being served.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import inspect
import sys
from collections.abc import Iterable
from pathlib import Path
from types import FunctionType
from typing import Any, cast

from ..wire.project_files import is_cell, is_project_file, project_path
from .syntax import (
    Import,
    bindings_of,
    bound_by,
    find_module,
    functions_by_line,
    globals_read_by,
    is_beside_the_definition,
    parse,
    summary_of,
)

PLAIN = (str, bytes, int, float, bool, type(None))


def fingerprint(*subjects: object) -> str:
    """Subjects are functions, classes, callable objects or texts."""
    return SourceReader().read(subjects)


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def where(subject: Any) -> list[Any] | None:
    """[file, line] of a function or class."""
    try:
        subject = inspect.unwrap(subject)
        if inspect.isclass(subject):
            return [project_path(inspect.getfile(subject)), _first_line(cast(Any, subject))]
        return [project_path(subject.__code__.co_filename), subject.__code__.co_firstlineno]
    except (AttributeError, OSError, TypeError):
        return None


@functools.lru_cache(maxsize=1024)
def _first_line(cls: Any) -> int:
    """Python parses the whole file to find it."""
    return inspect.getsourcelines(cls)[1]


class SourceReader:
    """Collects the source that its subjects depend on."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._seen: dict[int, object] = {}

    def read(self, subjects: Iterable[object]) -> str:
        for subject in subjects:
            self.value(subject)
        return hashlib.blake2b("\n".join(self.texts).encode(errors="replace"), digest_size=8).hexdigest()

    def value(self, subject: Any) -> None:
        if isinstance(subject, PLAIN):
            self.texts.append(repr(subject))
        elif not self._first_sight(subject):
            return
        elif inspect.isfunction(subject):
            self._function(subject)
        elif inspect.isclass(subject):
            self._class(subject)
        else:
            self._object(subject)

    def _object(self, subject: Any) -> None:
        if isinstance(subject, functools.partial):
            self.value(subject.func)
        elif inspect.ismethod(subject):
            self.value(subject.__func__)
        elif hasattr(subject, "__wrapped__"):
            self.value(subject.__wrapped__)
        else:
            self._class(type(subject))

    def _function(self, function: Any) -> None:
        code = function.__code__
        self.value(getattr(function, "__wrapped__", None))
        if is_project_file(code.co_filename):
            path = Path(code.co_filename).absolute()
            for node in functions_by_line(path).get(code.co_firstlineno, []):
                self._node(path, node)
                if is_cell(code.co_filename):  # what it uses may be defined in any other cell
                    self._definitions(map(function.__globals__.get, self._globals_of(node)))
        else:
            self.texts.append(f"{function.__module__}.{function.__qualname__}")
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # a cell that is not filled yet
                self._enclosed(function, cell.cell_contents)

    def _enclosed(self, function: Any, value: Any) -> None:
        is_own = type(value) is FunctionType and is_project_file(value.__code__.co_filename)
        if is_own or (issubclass(type(value), type) and is_project_file(function.__code__.co_filename)):
            self.value(value)

    def _class(self, cls: type) -> None:
        self.texts.append(cls.__qualname__)
        for base in cls.__mro__:
            filename = getattr(sys.modules.get(base.__module__), "__file__", None)
            if filename and is_project_file(filename):
                path = Path(filename).absolute()
                for node in ast.walk(parse(path)):
                    if isinstance(node, ast.ClassDef) and node.name == base.__name__:
                        self._node(path, node)
            elif not filename and base.__module__ == "__main__":  # a notebook's
                self._definitions(getattr(each, "__func__", each) for each in vars(base).values())

    def _definitions(self, values: Iterable[object]) -> None:
        for each in values:
            if inspect.isclass(each) or inspect.isroutine(each):
                self.value(each)

    def _node(self, path: Path, node: ast.AST) -> None:
        if not self._first_sight(node):
            return
        text, names, imports = summary_of(node)
        self.texts.append(text)
        for name in self._globals_of(node):
            self._name(path, name, names)
            for statement in imports:
                self._import(path, statement, name, names)

    def _name(self, path: Path, name: str, wanted: list[str]) -> None:
        """Follow a global name. If it names a module of the project, follow the `wanted` names in that module."""
        for statement in [*self._statements(path, name), *bindings_of(path).get("*", [])]:
            if isinstance(statement, Import):
                self._import(path, statement, name, wanted)
            else:
                self._node(path, statement)

    def _globals_of(self, node: ast.AST) -> list[str]:
        return sorted(globals_read_by(node))

    def _statements(self, path: Path, name: str) -> list[ast.stmt]:
        return [each for each in bindings_of(path).get(name, []) if not is_beside_the_definition(path, each, name)]

    def _import(self, path: Path, statement: ast.Import | ast.ImportFrom, name: str, wanted: list[str]) -> None:
        for alias in statement.names:
            if alias.name != "*" and bound_by(alias) != name:
                continue
            if isinstance(statement, ast.Import):
                targets = [(find_module(path, alias.name, 0), wanted)]
            else:
                package = statement.module or ""
                original = name if alias.name == "*" else alias.name
                targets = [
                    (find_module(path, package, statement.level), [original]),
                    (find_module(path, f"{package}.{original}", statement.level), wanted),
                ]
            if (whole := targets[-1][0]) and f"{name}.*" in wanted:
                self._node(whole, parse(whole))
            for module, names in targets:
                for each in names:
                    if module and self._first_sight(sys.intern(f"{module}:{each}:{wanted}")):
                        self._name(module, each, wanted)
            if alias.name != "*":
                self.texts.append(f"import {getattr(statement, 'module', '')} {alias.name}")

    def _first_sight(self, thing: object) -> bool:
        first = id(thing) not in self._seen
        self._seen[id(thing)] = thing  # kept alive, so that its id stays its own
        return first
