"""The shapes of requests and results, checked wherever they come in: from a child, an edit or an exported file.

A shape is a type, a tuple of alternatives, a one-item list, or a dict in which a key that ends in ? may be absent.
These run on every span of every run, before pydantic could even be imported.
"""

from __future__ import annotations

from typing import Any

from ..wire.messages import Json

MAX_DEPTH = 100  # of spans within spans

_NULL = type(None)
_TEXT_OR_NULL = (str, _NULL)
_PIECES = [{"task": str, "text": str}]
_WHERE = ([(str, int)], _NULL)
_MESSAGE = {"role": str, "tool_calls?": ([{"function": {"name": str, "arguments": str}}], _NULL)}
_AGENT = {"role": str, "goal": str, "backstory": str, "model": str, "tools": [str], "where": _WHERE}
_AGENT |= {"manager": bool, "delegates": bool}
_TASK = {"name": str, "description": str, "expected_output": str, "agent": _TEXT_OR_NULL, "where": _WHERE}
_TASK |= {"is_async": bool, "conditional": bool, "context": ([str], _NULL)}

REQUESTS: dict[str, Any] = {
    "flow": {},
    "crew": {"process": str, "inputs": dict, "agents": [_AGENT], "tasks": [_TASK]},
    "task": {"description": str, "expected_output": str, "agent": str, "context": _PIECES},
    "delegation": {"coworker": str, "task": str, "context": str, "question": bool},
    "model": {"model": str, "messages": [_MESSAGE], "tools": [dict], "params": dict},
    "tool": {"arguments": object},
    "human": {"prompt": str, "shown": str},
    "memory": {},
    "file": {"path": str, "content": str},
    "callback": {"output": object},
    "condition": {"output": str},
    "guardrail": {"output": str},
}
_USAGE = ({"prompt_tokens": int, "completion_tokens": int}, _NULL)
RESULTS: dict[str, Any] = {
    "flow": object,
    "crew": {"raw": str, "json_dict": (dict, _NULL)},
    "task": {"raw": str, "json_dict?": (dict, _NULL)},
    "delegation": str,
    "model": {"message": _MESSAGE, "usage?": _USAGE, "cost?": (int, float, _NULL), "window?": (int, _NULL)},
    "tool": str,
    "human": str,
    "memory": (_PIECES, _NULL),
    "file": _NULL,
    "callback": _NULL,
    "condition": bool,
    "guardrail": {"passed": bool, "value": str},
}
ERROR = {"type": str, "module": str, "message": str, "frames?": [[object]]}
INFO = {"offered?": [str], "sources?": [str], "volatile?": [str], "notes?": [str], "where?": _WHERE}

_WORDS = {str: "text", bool: "true or false", int: "a number", float: "a number", dict: "an object", _NULL: "null"}


def check_enter(kind: str, request: Any) -> None:
    if kind not in REQUESTS:
        raise ValueError(f"{kind!r} is not a kind of span")
    check(request, REQUESTS[kind], "request")


def check_outcome(kind: str, outcome: Json) -> None:
    if outcome["error"] is None:
        check(outcome["result"], RESULTS[kind], "result")
    else:
        check(outcome["error"], ERROR, "error")


def check(value: Any, shape: Any, name: str) -> None:
    """Raises ValueError, naming the part that doesn't fit."""
    if isinstance(shape, tuple):
        if not any(isinstance(each, type) and isinstance(value, each) for each in shape):
            check(value, shape[0], name)
    elif isinstance(shape, list):
        if not isinstance(value, list):
            raise ValueError(f"{name} must be a list")
        for index, item in enumerate(value):
            check(item, shape[0], f"{name}[{index}]")
    elif isinstance(shape, dict):
        check(value, dict, name)
        for key, part in shape.items():
            if key.removesuffix("?") in value:
                check(value[key.removesuffix("?")], part, f"{name}.{key.removesuffix('?')}")
            elif not key.endswith("?"):
                raise ValueError(f"{name} needs {key!r}")
    elif not isinstance(value, shape):
        raise ValueError(f"{name} must be {_WORDS[shape]}")
