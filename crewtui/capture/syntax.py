"""What a file's source says of its global names: which statements set each one, and which names they use."""

from __future__ import annotations

import ast
import functools
import importlib.util
import linecache
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..wire.project_files import is_cell, is_project_file

Import = (ast.Import, ast.ImportFrom)
_Definition = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_Function = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_Comprehension = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_FILLING_METHODS = ("add", "append", "extend", "insert", "register", "setdefault", "update")


@functools.cache
def parse(path: Path) -> ast.Module:
    try:
        if is_cell(str(path)):
            return ast.parse("".join(linecache.getlines(str(path))))
        return ast.parse(importlib.util.decode_source(path.read_bytes()))
    except (OSError, SyntaxError):  # code made at run time, or a lazy import that will fail by itself
        return ast.Module([], [])


@functools.cache
def summary_of(node: ast.AST) -> tuple[str, list[str], list[ast.Import | ast.ImportFrom]]:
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
    imports = [part for part in parts if isinstance(part, Import)]
    return ast.unparse(node), sorted(names), imports


@functools.cache
def functions_by_line(path: Path) -> dict[int, list[ast.AST]]:
    found: dict[int, list[ast.AST]] = {}
    for node in ast.walk(parse(path)):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            first_line = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
            found.setdefault(first_line, []).append(node)
    return found


@functools.cache
def bindings_of(path: Path) -> dict[str, list[ast.stmt]]:
    """The top-level statements that define or change each global name."""
    statements = list(_top_level(parse(path).body))
    changes = {each.name: set(_changed_inside(each)) for each in statements if isinstance(each, _Definition)}
    imported = {bound_by(alias) for each in statements if isinstance(each, Import) for alias in each.names}
    found: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        if isinstance(statement, Import):
            names, called = {bound_by(alias) for alias in statement.names}, []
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


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


@functools.cache
def find_module(importer: Path, dotted: str, level: int) -> Path | None:
    """A project module's file, found without importing it."""
    roots = [importer.parents[level - 1]] if level else [Path(entry).absolute() for entry in sys.path]
    for root in roots:
        stem = root.joinpath(*dotted.split("."))
        for candidate in (stem / "__init__.py", stem.parent / f"{stem.name}.py"):
            if is_project_file(str(candidate)) and candidate.is_file():
                return candidate
    return None


@functools.cache
def globals_read_by(node: ast.AST) -> frozenset[str]:
    if isinstance(node, ast.Name):
        return frozenset([node.id])
    if isinstance(node, ast.Global):
        return frozenset(node.names)
    if isinstance(node, _Function):
        body = node.body if isinstance(node.body, list) else [node.body]
        around = [each for each in ast.iter_child_nodes(node) if each not in body]
        local = _assigned_in(body) | {each.arg for each in ast.walk(node.args) if isinstance(each, ast.arg)}
        local -= {name for each in ast.walk(node) if isinstance(each, ast.Global) for name in each.names}
        return _read_by(around) | (_read_by(body) - local)
    names = _read_by(list(ast.iter_child_nodes(node)))
    return (
        names - _assigned_in([each.target for each in node.generators]) if isinstance(node, _Comprehension) else names
    )


def is_beside_the_definition(path: Path, statement: ast.stmt, name: str) -> bool:
    """Whether, in a file that runs a crew, the statement only uses the name, as `session.post(url, result)` does.

    Following it would lead to the crew's prompts. What it does to the variable shows in the variable's own stamp.
    """
    if isinstance(statement, Import) or not _kicks_off(parse(path)):
        return False
    if isinstance(statement, _Definition):
        return statement.name != name and name not in _read_by(statement.decorator_list)
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return bool(_read_by([*statement.value.args, *statement.value.keywords]))
    return _kicks_off(statement)


@functools.cache
def _kicks_off(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Attribute) and "kickoff" in each.attr for each in ast.walk(node))


def _read_by(nodes: list[Any]) -> frozenset[str]:
    return frozenset().union(*(globals_read_by(each) for each in nodes if not _is_assigned_name(each)))


def _assigned_in(nodes: list[Any]) -> set[str]:
    """The names that these assign, outside any function or class inside them."""
    found = {each.id for each in nodes if _is_assigned_name(each)}
    inner = (each for each in nodes if not isinstance(each, (*_Function, *_Comprehension, ast.ClassDef)))
    return found.union(*(_assigned_in(list(ast.iter_child_nodes(each))) for each in inner))


def _is_assigned_name(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
