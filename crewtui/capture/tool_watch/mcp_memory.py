"""What the tools of an MCP server do to its memory, as far as its Python source shows.

A served call doesn't reach the server. If it changes nothing but memory, it is sent after all before a live call.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from .reachable import CHANGING_NAMES

_ONLY_COMPUTE = frozenset(
    "mcp fastmcp pydantic typing dataclasses collections enum itertools functools json math re decimal".split()  # noqa: SIM905
)
_REACH_OUT = {"open", "exec", "eval", "__import__", "globals", "Context", "get_context"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)

Assignment = tuple[set[str], set[str]]  # some names, and those that their values are made from


class Habits(NamedTuple):
    changes_memory: bool
    reaches_out: bool  # to a file, the network or anything else that we don't know


def habits_of_functions(sources: Iterable[str]) -> dict[str, Habits]:
    """What each function does, by its name.

    Variables of the same name count as one, which errs towards `reaches_out`.
    """
    statements: list[ast.stmt] = []
    for source in sources:
        with suppress(SyntaxError, ValueError):
            statements += ast.parse(source).body
    module = ast.Module(statements, [])
    definitions = [each for each in statements if isinstance(each, _DEFINITIONS)]
    calls = [({each.name}, _used_by(each)) for each in definitions]
    at_top = [found for each in statements if not isinstance(each, _DEFINITIONS) for found in _assignments_in(each)]
    data = {name for names, _ in at_top for name in names}

    outward = _spread(_REACH_OUT | set(_unknown_imports(module)), [*calls, *_assignments_in(module)])
    changing = _spread({each.name for each in definitions if _changes_memory(each, data)}, [*calls, *at_top])
    return {each.name: Habits(each.name in changing, each.name in outward or "*" in outward) for each in definitions}


def _spread(names: set[str], assignments: list[Assignment]) -> set[str]:
    while found := {name for made, used in assignments if names & used for name in made} - names:
        names = names | found
    return names


def _changes_memory(definition: ast.stmt, data: set[str]) -> bool:
    nodes = list(ast.walk(definition))
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    parts = (node for node in nodes if isinstance(node, (ast.Subscript, ast.Attribute)))
    changes = attributes & CHANGING_NAMES or any(not isinstance(part.ctx, ast.Load) for part in parts)
    holds = isinstance(definition, ast.ClassDef) or "lifespan_context" in attributes or data & _used_by(definition)
    return bool(changes and holds) or any(isinstance(node, ast.Global) for node in nodes)


def _assignments_in(tree: ast.AST) -> Iterator[Assignment]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in CHANGING_NAMES:
            yield _names_in(node.func), _names_in(*node.args, *node.keywords)
        elif isinstance(node, ast.Assign):
            yield _names_in(*node.targets), _names_in(node.value)
        elif isinstance(node, (ast.AnnAssign, ast.AugAssign, ast.NamedExpr)):
            yield _names_in(node.target), _names_in(node.value)
        elif isinstance(node, ast.withitem):
            yield _names_in(node.optional_vars), _names_in(node.context_expr)


def _used_by(definition: ast.stmt) -> set[str]:
    """The names that a definition uses, apart from the decorator that registers it with the server."""
    if not isinstance(definition, _FUNCTIONS):
        return _names_in(definition)
    decorators = (each for each in definition.decorator_list if ".tool" not in ast.unparse(each))
    return _names_in(definition.args, *definition.body, *decorators)


def _names_in(*trees: ast.AST | None) -> set[str]:
    return {node.id for tree in trees if tree for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _unknown_imports(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, (ast.Import, ast.ImportFrom)) else ():
            if (getattr(node, "module", None) or alias.name).partition(".")[0] not in _ONLY_COMPUTE:
                yield alias.asname or alias.name.partition(".")[0]
