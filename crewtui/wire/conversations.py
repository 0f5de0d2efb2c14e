"""Each turn of an agent's loop repeats the turns before it. Only what is new is sent, and the reader puts it together.

Both ends remember the last model request under each open span. Every message of a stream must pass through, in order.
"""

from __future__ import annotations

from typing import Any

from .protocol import MAX_MESSAGE_BYTES, FromChild, encode


class Shortener:
    def __init__(self) -> None:
        self._sent: dict[int | None, tuple[list[Any], Any]] = {}  # copies, since a program may change its own

    def line_for(self, message: FromChild) -> bytes:
        try:
            if len(line := encode(self._shortened(message))) > MAX_MESSAGE_BYTES:
                raise ValueError(f"{len(line) >> 20} MB is past the limit of {MAX_MESSAGE_BYTES >> 20} MB for one span")
        except Exception:
            self._sent.clear()  # the reader won't get this one
            raise
        return line

    def _shortened(self, message: FromChild) -> FromChild:
        if message["type"] == "exit":
            self._sent.pop(message["id"], None)
        if message["type"] != "enter" or message["kind"] != "model":
            return message
        request = message["request"]
        messages, tools = request["messages"], request["tools"]
        sent, sent_tools = self._sent.get(message["parent"], ([], None))
        if not sent or tools != sent_tools or messages[: len(sent)] != sent:
            self._sent[message["parent"]] = _copied(messages), _copied(tools)
            return message
        new = messages[len(sent) :]
        sent += _copied(new)
        short = message.copy()
        short["request"], short["continues"] = request | {"messages": new, "tools": []}, True
        return short


class Lengthener:
    def __init__(self) -> None:
        self._last: dict[int | None, tuple[list[Any], Any]] = {}

    def lengthen(self, message: FromChild) -> None:
        if message["type"] == "exit":
            self._last.pop(message["id"], None)
        elif message["type"] == "enter" and message["kind"] == "model":
            request = message["request"]
            if message.pop("continues", False):
                earlier, request["tools"] = self._last[message["parent"]]
                request["messages"] = earlier + request["messages"]
            self._last[message["parent"]] = request["messages"], request["tools"]


def _copied(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _copied(value) for key, value in data.items()}
    return [_copied(item) for item in data] if isinstance(data, list) else data
