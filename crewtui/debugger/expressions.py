"""The user's small expressions, in breakpoint conditions and `--expect`. They can read values and nothing else."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ..runs.errors import DebuggerError

_FUNCTIONS: dict[str, Any] = {
    **{function.__name__: function for function in (abs, all, any, float, int, len, max, min, round, str, sum)},
    "json": json.loads,
    "matches": lambda pattern, text: re.search(pattern, text) is not None,
}


class Expression:
    def __init__(self, text: str, names: Collection[str]) -> None:
        """Raises DebuggerError for all that can be seen to be wrong without running it."""
        from simpleeval import EvalWithCompoundTypes

        self.text = text.strip()
        self._evaluator = EvalWithCompoundTypes(functions=dict(_FUNCTIONS))
        try:
            self._tree = ast.parse(self.text, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise DebuggerError(f"`{self.text}` is not an expression: {getattr(error, 'msg', error)}") from None
        nodes = list(ast.walk(self._tree))
        self.names = [name for name in names if any(isinstance(node, ast.Name) and node.id == name for node in nodes)]
        known = {*names, *_FUNCTIONS}
        known |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        for node in nodes:
            if isinstance(node, ast.Name) and node.id not in known:
                raise DebuggerError(f"there is no `{node.id}` here. Use {', '.join(names)}; put text in quotes.")
            if isinstance(node, ast.Attribute) and node.attr.startswith("_"):
                raise DebuggerError(f"`{node.attr}` can't be used in an expression.")
            if isinstance(node, ast.expr) and type(node) not in self._evaluator.nodes:
                raise DebuggerError(f"`{ast.unparse(node)}` can't be used in an expression.")

    def refuse_bare_value(self) -> None:
        """An expected answer by itself, such as `4380`, or the "a" of `"a" or "b" in result`, would pass anything."""
        pending = [self._tree]
        while pending:
            if isinstance(node := pending.pop(), ast.BoolOp):
                pending += node.values
                continue
            with suppress(ValueError, TypeError, RecursionError):
                if (value := ast.literal_eval(node)) and value is not True:
                    written = ast.get_source_segment(self.text, node) or self.text
                    fixed = written if isinstance(value, str) else repr(written)
                    raise DebuggerError(
                        f"`{written}` by itself is always true. Write `{fixed} in result`, for example."
                    )

    def holds(self, values: Mapping[str, Any]) -> bool:
        self._evaluator.names = dict(values)
        try:
            return bool(self._evaluator.eval(self.text, previously_parsed=self._tree))
        except Exception as error:
            raise DebuggerError(f"`{self.text}` failed: {type(error).__name__}: {error}") from None

    def parts(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The values that it looks at, such as `tasks["plan"]` and `len(result)`, to show why it doesn't hold."""
        self._evaluator.names, found = dict(values), {}
        for node in self._readings(self._tree):
            with suppress(Exception):  # it may lie behind an `and`, or use a comprehension's variable
                found[ast.unparse(node)] = self._evaluator.eval(self.text, previously_parsed=node)
        return found

    def _readings(self, node: ast.AST) -> Iterator[ast.AST]:
        if self._is_reading(node):
            yield node
        else:
            for child in ast.iter_child_nodes(node):
                yield from self._readings(child)

    def _is_reading(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(id=name):
                return name in self.names
            case ast.Subscript(value=inner) | ast.Attribute(value=inner, attr="json_dict"):
                return self._is_reading(inner)
            case ast.Call(func=ast.Name(id="len" | "json"), args=[inner]):
                return self._is_reading(inner)
        return False
