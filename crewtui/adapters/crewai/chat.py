"""Converting between the Python values that CrewAI passes to and gets from an LLM, and OpenAI's chat format."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Any

from ...capture.patching import find
from ...wire.protocol import Json
from .scope import as_data

_UNSHOWN = ("cache_breakpoint", "raw_tool_call_parts", "files")


class _ToolCall(dict[str, Any]):
    """Can be read as a dict or as an SDK's object, since providers return both."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return _ToolCall(self[name]) if isinstance(self[name], dict) else self[name]


def listed(messages: Any) -> list[Any]:
    return list(messages) if isinstance(messages, (list, tuple)) else [messages]


def shown_message(message: Any) -> Json:
    """Format 1 matched calls on this, so it must not change."""
    if not isinstance(message, dict):
        message = as_data(message) if hasattr(message, "role") else {"content": str(message)}
    shown: Json = {"role": "user"} | as_data({key: value for key, value in message.items() if key not in _UNSHOWN})
    if message.get("tool_calls"):
        shown["tool_calls"] = [_shown_call(call) for call in message["tool_calls"]]
    if message.get("files"):
        shown["files"] = {name: _file_digest(file) for name, file in message["files"].items()}
    return shown


def shown_reply(reply: Any) -> tuple[Json, Json]:
    """The assistant's message, and what else it takes to rebuild the reply."""
    if isinstance(reply, str):
        return {"role": "assistant", "content": reply}, {}
    if isinstance(reply, list) and reply and all(_shown_call(call)["function"]["name"] for call in reply):
        message = {"role": "assistant", "content": None, "tool_calls": [_shown_call(call) for call in reply]}
        if all(type(call).__name__ == "Part" for call in reply):  # Gemini's, which carry a signature
            return message, {"parts": [part.model_dump_json(exclude_none=True) for part in reply]}
        return message, {}
    if hasattr(reply, "model_dump_json"):
        return {"role": "assistant", "content": reply.model_dump_json(by_alias=True)}, {"parsed": True}
    value = as_data(reply)
    return {"role": "assistant", "content": None if reply is None else json.dumps(value)}, {"value": value}


def rebuilt_reply(result: Json, schema: Any, has_tools: bool) -> Any:
    """What `LLM.call` would have returned. A result that a person typed has no `native` part."""
    message, native = result["message"], result.get("native")
    text = message.get("content") or ""
    if calls := message.get("tool_calls"):
        if native is None and not has_tools:  # this agent reads its tool calls from text
            function = calls[0]["function"]
            return f"Thought: {text}\nAction: {function['name']}\nAction Input: {function['arguments']}"
        if native and "parts" in native:
            return [find("google.genai.types:Part").model_validate_json(part) for part in native["parts"]]
        return [_ToolCall({"id": f"call_{index}", "type": "function"} | call) for index, call in enumerate(calls)]
    if native and native.get("parsed") and hasattr(schema, "model_validate_json"):
        return parsed(schema, text)
    return native["value"] if native and "value" in native else text


def parsed(schema: Any, text: str) -> Any:
    return schema.model_validate_json(re.sub(r"^\s*```\w*|```\s*$", "", text))


def _shown_call(call: Any) -> Json:
    """Each provider has a shape of its own."""
    function = _field(call, "function", "function_call") or call
    arguments = _field(function, "arguments", "args", "input") or {}
    return {
        "id": _field(call, "call_id", "id", "toolUseId") or f"call_{id(call)}",
        "type": "function",
        "function": {
            "name": str(_field(function, "name") or ""),
            "arguments": arguments if isinstance(arguments, str) else json.dumps(as_data(arguments)),
        },
    }


def called_function(call: Any) -> tuple[str, str]:
    function = _shown_call(call)["function"]
    return function["name"], function["arguments"]


def with_arguments(call: Any, arguments: Any) -> Json:
    shown = _shown_call(call)
    return shown | {"function": shown["function"] | {"arguments": json.dumps(arguments)}}


def _field(holder: Any, *names: str) -> Any:
    values = (holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None) for name in names)
    return next(filter(None, values), None)


def _file_digest(file: Any) -> str:
    """A hash of a local file's content. A file that is given by its address is not fetched."""
    source = getattr(file, "source", file)
    content = source.path.read_bytes() if hasattr(source, "path") else getattr(source, "data", None)
    content = content if isinstance(content, bytes) else str(getattr(source, "url", type(source))).encode()
    return hashlib.blake2b(content, digest_size=8).hexdigest()
