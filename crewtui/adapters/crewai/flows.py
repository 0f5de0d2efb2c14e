"""A Flow's methods as spans, with what each returned and where a router's choice leads."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterator
from typing import Any

from ...capture import spans
from ...capture.fingerprint import where
from ...capture.overrides import overrides
from ...capture.patching import Original
from ...wire.protocol import Json
from . import older_versions
from .scope import as_data, here, within

_UUID = re.compile(r"[0-9a-f-]{36}")


async def kickoff(original: Original, flow: Any, inputs: Any = None, *args: Any, **kwargs: Any) -> Any:
    if overrides.inputs and not _is_internal(flow):
        known = overrides.inputs if isinstance(flow.state, dict) else type(flow.state).model_fields
        inputs = {**(inputs or {}), **{key: value for key, value in overrides.inputs.items() if key in known}}
    return await original(flow, inputs, *args, **kwargs)


async def run_method(original: Original, flow: Any, name: str, method: Any, *args: Any, **kwargs: Any) -> Any:
    if _is_internal(flow):
        return await original(flow, name, method, *args, **kwargs)
    returned = []

    async def work(_request: Json) -> str | None:
        returned.append(result := await original(flow, name, method, *args, **kwargs))
        if "tuple" in str(original.__annotations__.get("return")):  # later versions add the id of an event
            result = result[0]
        text = None if result is None else str(result)
        span.facts |= _route_facts(flow, str(name), result) | _result_facts(flow, text)
        return text

    # An id that the program chose, such as "7", may turn up in any text, so format 1 left out only generated ones.
    ids = [flow.flow_id] if _UUID.fullmatch(flow.flow_id) else []
    with within(flow_ids=(*here().flow_ids, *ids)):
        span = spans.AsyncOpenSpan("flow", str(name), {}, where=where(method))
        await span.run_async(work)
    return returned[-1]


def _is_internal(flow: Any) -> bool:
    """CrewAI builds its agent loop and its memory out of Flows. One that is read from a file is a plain Flow."""
    module = type(flow).__module__
    return module.startswith("crewai.") and not module.startswith("crewai.flow.")


def _result_facts(flow: Any, text: str | None) -> Json:
    """What the Flow returns if it ends here, where the method's result as text doesn't say it all."""
    output = flow.method_outputs[-1] if flow.method_outputs else None
    if output is None:
        return {}
    has_raw = isinstance(getattr(output, "raw", None), str)  # the output of a crew, a task or an agent
    is_structured = isinstance(output, dict) or hasattr(output, "model_dump")
    structured = as_data(getattr(output, "json_dict", None) if has_raw else output if is_structured else None)
    result = {
        "raw": output.raw if has_raw else str(output),
        "json_dict": structured if isinstance(structured, dict) else None,
    }
    return {} if result == {"raw": text, "json_dict": None} else {"flow_result": result}


def _route_facts(flow: Any, name: str, result: Any) -> Json:
    routers, conditions = _wiring(flow) if hasattr(type(flow), "flow_definition") else older_versions.flow_wiring(flow)
    if name not in routers or result is None:
        return {}
    route = str(result.value if isinstance(result, enum.Enum) else result)
    awaited = {str(listener): set(_triggers(condition)) for listener, condition in conditions.items()}
    return {
        "route": route,
        "listeners": [listener for listener, triggers in awaited.items() if route in triggers],
        "known_routes": sorted({trigger for triggers in awaited.values() for trigger in triggers}),
    }


def _wiring(flow: Any) -> tuple[set[str], dict[str, Any]]:
    """The names of the routers, and for each method the condition on which it runs."""
    methods = flow._definition.methods
    conditions = {name: [method.listen, method.start] for name, method in methods.items()}
    return {name for name, method in methods.items() if method.router}, conditions


def _triggers(condition: Any) -> Iterator[str]:
    """The methods and routes that a condition names. Each version nests them in a way of its own."""
    if isinstance(condition, str) and condition not in ("OR", "AND"):
        yield condition
    elif isinstance(condition, (dict, list, tuple)):
        for part in condition.values() if isinstance(condition, dict) else condition:
            yield from _triggers(part)
