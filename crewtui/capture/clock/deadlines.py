"""Telling a read of the clock that measures time, such as a deadline's, from one that only takes the date."""

from __future__ import annotations

import ast
import functools
import linecache
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...wire.project_files import project_folder

_CLOCK_FUNCTIONS = {"time", "time_ns", "now", "utcnow"}


class Use(NamedTuple):
    """What one line does with the clock. Variables and attributes go by their bare names."""

    measures: bool = False  # it compares the clock or calculates with it, at once or through a variable
    sets: frozenset[str] = frozenset()  # the names that take their value from this read
    against: frozenset[str] = frozenset()  # and those that it is measured against


@functools.cache
def uses_in(filename: str) -> dict[int, Use]:
    try:
        nodes = list(ast.walk(ast.parse("".join(linecache.getlines(str(project_folder() / filename))))))
    except (SyntaxError, ValueError):  # it has been edited since it was imported
        return {}
    sums = [terms for node in nodes if (terms := [term for side in _operands(node) for term in _terms(side)])]
    assignments = [(names, list(_terms(value))) for names, value in _assignments(nodes)]
    uses: dict[int, Use] = {}
    for call in (node for node in nodes if isinstance(node, ast.Call) and _name(node.func) in _CLOCK_FUNCTIONS):
        holders = {name for names, terms in assignments if call in terms for name in names}
        derived = {name for names, terms in assignments if holders & _names(terms) for name in names}
        measured = [terms for terms in sums if call in terms or holders & _names(terms)]
        against = {name for terms in measured for name in _names(terms)} - holders
        if measured or holders:
            for line in range(call.lineno, (call.end_lineno or call.lineno) + 1):
                use = uses.get(line, Use())
                uses[line] = Use(use.measures or bool(measured), use.sets | holders | derived, use.against | against)
    return uses


def _assignments(nodes: list[ast.AST]) -> Iterator[tuple[set[str], ast.expr]]:
    for node in nodes:
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) and node.value:
            yield _names(node.targets if isinstance(node, ast.Assign) else [node.target]), node.value
        elif isinstance(node, ast.keyword) and node.arg:
            yield {node.arg}, node.value
        elif isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            yield from (({str(key.value)}, value) for key, value in pairs if isinstance(key, ast.Constant))


def _operands(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)):
        return [node.left, node.right]
    return []


def _terms(value: ast.expr) -> Iterator[ast.expr]:
    """The operands of a calculation, looking through conversions to a number as in `int(time.time() * 1000)`."""
    if isinstance(value, ast.BinOp):
        yield from (term for side in (value.left, value.right) for term in _terms(side))
    elif isinstance(value, ast.Call) and _name(value.func) in ("int", "float", "round") and value.args:
        yield from _terms(value.args[0])
    elif isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute) and value.func.attr == "timestamp":
        yield from _terms(value.func.value)
    else:
        yield value


def _names(nodes: Iterable[ast.expr]) -> set[str]:
    return {name for name in map(_name, nodes) if name}


def _name(node: object) -> str | None:
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        return str(node.slice.value)
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None
