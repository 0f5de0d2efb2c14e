"""Ollama's own API. Its chat is close to OpenAI's, but a tool call's arguments are an object."""

from __future__ import annotations

from ....wire.protocol import Json
from ...prices import Tokens
from .dialect import Dialect, Reply, count, tool_call


def _take_conversation(body: Json) -> tuple[list[Json], list[Json]]:
    return [_with_calls(message, [message]) for message in body.pop("messages")], body.pop("tools", None) or []


def _with_calls(message: Json, sources: list[Json]) -> Json:
    made = [call["function"] for source in sources for call in source.get("tool_calls") or ()]
    calls = [tool_call(f"call_{index}", call["name"], call.get("arguments")) for index, call in enumerate(made)]
    return message | ({"tool_calls": calls} if calls else {})


def _read_reply(events: list[Json]) -> Reply:
    text = "".join(_text_of_event(event) or "" for event in events)
    message = _with_calls({"role": "assistant", "content": text}, [event.get("message", {}) for event in events])
    last = events[-1]
    return Reply(message, last.get("done_reason"), Tokens(count(last, "prompt_eval_count"), count(last, "eval_count")))


def _text_of_event(event: Json) -> str | None:
    text: str | None = event["message"].get("content") if "message" in event else event["response"]
    return text


OLLAMA = Dialect(_take_conversation, _read_reply, _text_of_event)
