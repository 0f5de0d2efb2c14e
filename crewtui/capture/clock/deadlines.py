"""Telling a read of the clock that measures time, such as a deadline's, from one that only takes the date."""

from __future__ import annotations

import ast
import functools
import linecache
from collections.abc import Iterator

from ...wire.project_files import project_folder

_CLOCK_FUNCTIONS = {"time", "time_ns", "now", "utcnow"}


@functools.cache
def measuring_lines(filename: str) -> frozenset[int]:
    """The lines that compare the clock or calculate with it, at once or through a variable."""
    try:
        nodes = list(ast.walk(ast.parse("".join(linecache.getlines(str(project_folder() / filename))))))
    except (SyntaxError, ValueError):  # it has been edited since it was imported
        return frozenset()
    operands = [operand for node in nodes for operand in _operands(node)]
    measured = set(map(_name, operands)) - {None}
    for node in nodes:
        targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
        if isinstance(node, (ast.Assign, ast.AnnAssign, ast.NamedExpr)) and measured & set(map(_name, targets)):
            operands += filter(None, [node.value])
    calls = (call for operand in operands for call in _clock_calls(operand))
    return frozenset(line for call in calls for line in range(call.lineno, (call.end_lineno or call.lineno) + 1))


def _operands(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Compare):
        return [node.left, *node.comparators]
    if isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)):
        return [node.left, node.right]
    return []


def _clock_calls(value: ast.expr) -> Iterator[ast.Call]:
    """Also through a conversion to a number, as in `int(time.time() * 1000)`, but not through one to text."""
    if isinstance(value, ast.BinOp):
        yield from (call for side in (value.left, value.right) for call in _clock_calls(side))
    elif isinstance(value, ast.Call) and _name(value.func) in _CLOCK_FUNCTIONS:
        yield value
    elif isinstance(value, ast.Call) and _name(value.func) in ("int", "float", "round") and value.args:
        yield from _clock_calls(value.args[0])
    elif isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute) and value.func.attr == "timestamp":
        yield from _clock_calls(value.func.value)


def _name(node: object) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None
