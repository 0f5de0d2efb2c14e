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
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

from ..wire.project_files import is_project_file, project_path

_Definition = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_Import = (ast.Import, ast.ImportFrom)
_FILLING_METHODS = ("add", "append", "extend", "insert", "register", "setdefault", "update")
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
            return [project_path(inspect.getfile(subject)), inspect.getsourcelines(subject)[1]]
        return [project_path(subject.__code__.co_filename), subject.__code__.co_firstlineno]
    except (AttributeError, OSError, TypeError):
        return None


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
            for node in _functions_by_line(path).get(code.co_firstlineno, []):
                self._node(path, node)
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
                for node in ast.walk(_parse(path)):
                    if isinstance(node, ast.ClassDef) and node.name == base.__name__:
                        self._node(path, node)

    def _node(self, path: Path, node: ast.AST) -> None:
        if not self._first_sight(node):
            return
        text, names, imports = _summary(node)
        self.texts.append(text)
        for name in names:
            self._name(path, name, names)
            for statement in imports:
                self._import(path, statement, name, names)

    def _name(self, path: Path, name: str, wanted: list[str]) -> None:
        """Follow a global name. If it names a module of the project, follow the `wanted` names in that module."""
        bindings = _bindings(path)
        for statement in [*bindings.get(name, []), *bindings.get("*", [])]:
            if isinstance(statement, _Import):
                self._import(path, statement, name, wanted)
            else:
                self._node(path, statement)

    def _import(self, path: Path, statement: ast.Import | ast.ImportFrom, name: str, wanted: list[str]) -> None:
        for alias in statement.names:
            if alias.name != "*" and _bound_by(alias) != name:
                continue
            if isinstance(statement, ast.Import):
                targets = [(_find_module(path, alias.name, 0), wanted)]
            else:
                package = statement.module or ""
                original = name if alias.name == "*" else alias.name
                targets = [
                    (_find_module(path, package, statement.level), [original]),
                    (_find_module(path, f"{package}.{original}", statement.level), wanted),
                ]
            if (whole := targets[-1][0]) and f"{name}.*" in wanted:
                self._node(whole, _parse(whole))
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


@functools.cache
def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(importlib.util.decode_source(path.read_bytes()))
    except (OSError, SyntaxError):  # code made at run time, or a lazy import that will fail by itself
        return ast.Module([], [])


@functools.cache
def _summary(node: ast.AST) -> tuple[str, list[str], list[ast.Import | ast.ImportFrom]]:
    """A definition's normalised text, the names and attributes that it mentions, and its own imports."""
    parts = list(ast.walk(node))
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        # A local may share its name with a prompt at the top of the file.
        local = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
        local |= {argument.arg for argument in node.args.args}
        shared = {name for part in parts if isinstance(part, ast.Global) for name in part.names}
        shared |= {
            part.id for default in node.args.defaults for part in ast.walk(default) if isinstance(part, ast.Name)
        }
        names -= local - shared
    # A module that is passed around, rather than dotted into, could be asked for anything.
    dotted = {id(part.value) for part in parts if isinstance(part, ast.Attribute)}
    names |= {
        f"{part.id}.*" for part in parts if isinstance(part, ast.Name) and part.id in names and id(part) not in dotted
    }
    names |= {part.attr for part in parts if isinstance(part, ast.Attribute)}
    imports = [part for part in parts if isinstance(part, _Import)]
    return ast.unparse(node), sorted(names), imports


@functools.cache
def _functions_by_line(path: Path) -> dict[int, list[ast.AST]]:
    found: dict[int, list[ast.AST]] = {}
    for node in ast.walk(_parse(path)):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            first_line = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            found.setdefault(first_line, []).append(node)
    return found


@functools.cache
def _bindings(path: Path) -> dict[str, list[ast.stmt]]:
    """The top-level statements that define or change each global name."""
    statements = list(_top_level(_parse(path).body))
    changes = {each.name: set(_changed_inside(each)) for each in statements if isinstance(each, _Definition)}
    imported = {_bound_by(alias) for each in statements if isinstance(each, _Import) for alias in each.names}
    found: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        if isinstance(statement, _Import):
            names, called = {_bound_by(alias) for alias in statement.names}, []
        elif isinstance(statement, _Definition):
            called = [getattr(each, "func", each) for each in statement.decorator_list]
            # @convert.register adds to `convert`, but @functools.cache adds nothing to functools.
            owners = {_root(each) for each in called if isinstance(each, ast.Attribute)} - imported
            names = {statement.name, *changes[statement.name], *owners}
        else:
            names = set(_changed_by(statement))
            called = [node.func for node in ast.walk(statement) if isinstance(node, ast.Call)]
        for name in names.union(*(changes.get(_root(each), ()) for each in called)):
            found.setdefault(name, []).append(statement)
    return found


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if isinstance(statement, (ast.If, ast.Try)):
            handlers = [handler.body for handler in getattr(statement, "handlers", [])]
            for block in [statement.body, statement.orelse, *handlers, getattr(statement, "finalbody", [])]:
                yield from _top_level(block)
            # A condition counts, since it chooses between assignments. `if __name__ == "__main__"` is left out,
            # or the whole crew inside it would count too.
            if isinstance(statement, ast.If) and "__main__" not in ast.unparse(statement.test):
                yield statement
        else:
            yield statement


def _changed_by(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(getattr(node, "ctx", None), ast.Store):
            yield _root(node)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            yield _root(getattr(node.value.func, "value", None))  # RATES.update(...)


def _changed_inside(definition: ast.stmt) -> Iterator[str]:
    """The globals that a function sets or fills, as a set-up step or a registering decorator does."""
    parts = list(ast.walk(definition))
    local = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
    for node in parts:
        fills = isinstance(node, ast.Attribute) and node.attr in _FILLING_METHODS
        sets = isinstance(node, (ast.Attribute, ast.Subscript)) and isinstance(node.ctx, ast.Store)
        if isinstance(node, ast.Global):
            yield from node.names
        elif (fills or sets) and _root(node) not in {*local, "self", "cls"}:
            yield _root(node)


def _root(node: Any) -> str:
    """The name that an expression starts with: RATES, for RATES["vat"].high."""
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


@functools.cache
def _find_module(importer: Path, dotted: str, level: int) -> Path | None:
    """A project module's file, found without importing it."""
    roots = [importer.parents[level - 1]] if level else [Path(entry).absolute() for entry in sys.path]
    for root in roots:
        stem = root.joinpath(*dotted.split("."))
        for candidate in (stem / "__init__.py", stem.parent / f"{stem.name}.py"):
            if is_project_file(str(candidate)) and candidate.is_file():
                return candidate
    return None
