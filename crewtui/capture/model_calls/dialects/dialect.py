"""What the dialects share: the form of one, and a builder of messages in OpenAI's chat format."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from ....wire.protocol import Json
from ...prices import Tokens


class Reply(NamedTuple):
    message: Json
    finish_reason: str | None  # in the provider's own word
    tokens: Tokens | None


class Dialect(NamedTuple):
    """One provider's format. Each function may raise any error on a shape that it doesn't know."""

    # Removes the messages and the tools from a request's body and returns them, with nothing lost.
    take_conversation: Callable[[Json], tuple[list[Json], list[Json]]]
    # Reads the events of a stream. A response that is not streamed is one event.
    read_reply: Callable[[list[Json]], Reply]
    text_of_event: Callable[[Json], str | None]


class MessageBuilder:
    """Gathers the blocks of one message. What OpenAI's format has no place for goes under `extra`."""

    def __init__(self, role: str, extra: Json | None = None) -> None:
        self._role = role
        self._content: list[Json] = []
        self._calls: list[Json] = []
        self._results: list[Json] = []
        self._extra = [extra] if extra else []

    def add_text(self, text: str, extra: Json | None = None) -> None:
        self._content.append({"type": "text", "text": text})
        self.add_extra(extra)

    def add_attachment(self, block: Json) -> None:
        self._content.append(block)

    def add_call(self, call_id: str | None, name: str, arguments: Any, extra: Json | None = None) -> None:
        self._calls.append(tool_call(call_id or f"call_{len(self._calls)}", name, arguments))
        self.add_extra(extra)

    def add_result(self, call_id: str | None, content: Any, extra: Json | None = None) -> None:
        message = {"role": "tool", "tool_call_id": call_id, "content": content}
        extra = (extra or {}) | ({} if self._role in ("user", "tool") else {"role": self._role})
        self._results.append(message | ({"extra": [extra]} if extra else {}))

    def add_extra(self, extra: Json | None) -> None:
        if extra:
            self._extra.append(extra)

    def messages(self) -> list[Json]:
        """Each tool result becomes a message of its own."""
        if self._results and not (self._content or self._calls or self._extra):
            return self._results
        is_plain = len(self._content) == 1 and self._content[0].get("type") == "text"
        message = self._message(self._content[0]["text"] if is_plain else self._content or None)
        return [*self._results, message | ({"extra": self._extra} if self._extra else {})]

    def reply(self) -> Json:
        """The reply, with only its text and tool calls, since the raw response is stored too."""
        return self._message("".join(block["text"] for block in self._content if block.get("type") == "text") or None)

    def _message(self, content: Any) -> Json:
        return {"role": self._role, "content": content} | ({"tool_calls": self._calls} if self._calls else {})


def tool_call(call_id: str | None, name: str, arguments: Any) -> Json:
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": written}}


def function_tool(spec: Json, schema_key: str) -> Json:
    """A provider's built-in tool, which has no schema, stays as it is."""
    if schema_key not in spec:
        return spec
    return {"type": "function", "function": without(spec, schema_key) | {"parameters": spec[schema_key]}}


def without(block: Json, *keys: str) -> Json:
    return {key: value for key, value in block.items() if key not in keys}


def count(usage: Json | None, *path: str) -> int:
    """A figure that may be absent or null at any level."""
    found: Any = usage
    for key in path:
        found = (found or {}).get(key)
    return int(found or 0)
