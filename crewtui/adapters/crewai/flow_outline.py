"""How a Flow's methods are wired together, for the debugger to draw before any of them runs."""

from __future__ import annotations

import enum
import inspect
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import Any, NamedTuple

from ...capture.fingerprint import where
from ...wire.flow_facts import Condition, FlowOutline, Gate, MethodOutline, triggers
from .flow_state import field_types


class _Wiring(NamedTuple):
    starts: bool
    conditions: list[Any]
    is_router: bool
    declared_routes: list[str]


def outline(flow: Any) -> FlowOutline:
    wiring = _wiring(flow) if hasattr(type(flow), "flow_definition") else _older_wiring(flow)
    conditions = {name: _condition(each.conditions) for name, each in wiring.items()}
    # A method's name is a route only where a method listens for its own name.
    routes = {trigger: None for name, each in conditions.items() for trigger in triggers(each) if trigger == name}
    routes |= {trigger: None for each in conditions.values() for trigger in triggers(each) if trigger not in wiring}
    methods: list[MethodOutline] = []
    for name, each in wiring.items():
        texts, _ = _mentions(function := _function(flow, name))
        named = [route for route in routes if route in (*each.declared_routes, *texts)]
        methods.append(
            {
                "name": name,
                "starts": each.starts,
                "condition": conditions[name],
                "routes": named if each.is_router else None,
                "where": where(function),
            }
        )
    title = getattr(flow, "name", None) or getattr(getattr(flow, "_definition", None), "name", type(flow).__name__)
    return {"name": str(title), "methods": methods, "types": field_types(flow._state)}


def fields_named_by(flow: Any, name: str, fields: Iterable[str]) -> list[str]:
    texts, names = _mentions(_function(flow, name))
    return [field for field in fields if field in names or field in texts]


def _function(flow: Any, name: str) -> Any:
    return inspect.unwrap(inspect.getattr_static(type(flow), name, None))


def _wiring(flow: Any) -> dict[str, _Wiring]:
    methods = flow._definition.methods
    has_plain_start = any(method.start is True for method in methods.values())  # else those with conditions all start
    return {
        str(name): _Wiring(
            method.start is True if has_plain_start else bool(method.start),
            [method.listen, method.start],
            method.router,
            [*(method.emit or getattr(method.human_feedback, "emit", None) or [])],
        )
        for name, method in methods.items()
    }


def _older_wiring(flow: Any) -> dict[str, _Wiring]:
    """Up to 1.14, a Flow's class holds these tables. A start with a condition is in `_listeners` too."""
    wired = {*flow._start_methods, *flow._listeners}
    in_order = [name for owner in reversed(type(flow).__mro__) for name in vars(owner) if name in wired]
    return {
        str(name): _Wiring(
            name in flow._start_methods,
            [flow._listeners.get(name)],
            name in flow._routers,
            [*getattr(flow, "_router_paths", {}).get(name, [])],
        )
        for name in in_order
    }


def _condition(given: Any) -> Condition | None:
    """Each version nests conditions in a way of its own. A list means any of them."""
    if isinstance(given, str):
        return str(given)
    if isinstance(given, dict):
        op = given.get("type") or ("and" if "and" in given else "or")
        parts = given.get(op) or given.get("conditions") or given.get("methods") or []
    elif isinstance(given, (tuple, list)):
        op, parts = given if isinstance(given, tuple) else ("or", given)
    else:
        return None
    gate: Gate = {"op": "and" if op.lower() == "and" else "or", "of": [*filter(None, map(_condition, parts))]}
    return gate if len(gate["of"]) > 1 else next(iter(gate["of"]), None)


def _mentions(function: Any) -> tuple[list[str], list[str]]:
    """The texts that a function holds, or takes from constants and enums, and the names that it uses."""
    if not inspect.isfunction(function):
        return [], []
    codes = list(_with_inner(function.__code__))
    names = [name for code in codes for name in code.co_names]
    values = [value for code in codes for value in code.co_consts]
    for value in map(function.__globals__.get, names):
        if isinstance(value, enum.EnumMeta):
            values += [member.value for key, member in value.__members__.items() if key in names]  # type: ignore[var-annotated]
        elif type(value) is str and len(value) < 60:
            values.append(value)
    flat = (each for value in values for each in (value if type(value) in (tuple, frozenset) else [value]))
    return [each for each in flat if isinstance(each, str)], names


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)
