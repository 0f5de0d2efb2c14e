"""OpenAI's chat completions, which Azure and most other servers speak too."""

from __future__ import annotations

from ....wire.protocol import Json
from ...prices import Tokens
from .dialect import Dialect, Reply, count, tool_call, without

_STREAMED_TEXTS = ("content", "refusal", "reasoning_content")


def tokens_of(usage: Json) -> Tokens:
    """litellm reports every provider's usage in this form."""
    details = usage.get("prompt_tokens_details")
    return Tokens(
        count(usage, "prompt_tokens"),
        count(usage, "completion_tokens"),
        count(details, "cached_tokens"),
        count(details, "cache_creation_tokens") or count(usage, "cache_creation_input_tokens"),
        count(details, "cache_creation_token_details", "ephemeral_1h_input_tokens"),
        count(usage, "completion_tokens_details", "reasoning_tokens"),
    )


def events_for(message: Json, model: str, streamed: bool) -> list[Json]:
    """A response that holds a reply which no server sent."""
    calls = [{"id": f"call_{n}", "type": "function", "index": n} | call for n, call in enumerate(_calls(message))]
    reply = without(message, "tool_calls") | ({"tool_calls": calls} if calls else {})
    choice = {"index": 0, "delta" if streamed else "message": reply, "finish_reason": "tool_calls" if calls else "stop"}
    kind = "chat.completion.chunk" if streamed else "chat.completion"
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    return [{"id": "chatcmpl-typed", "object": kind, "created": 0, "model": model, "choices": [choice], "usage": usage}]


def _take_conversation(body: Json) -> tuple[list[Json], list[Json]]:
    return body.pop("messages"), body.pop("tools", None) or []


def _read_reply(events: list[Json]) -> Reply:
    choices = [choice for event in events for choice in event.get("choices") or () if not choice.get("index")]
    usage = next((event["usage"] for event in reversed(events) if event.get("usage")), None)
    reason = next((choice["finish_reason"] for choice in choices if choice.get("finish_reason")), None)
    if whole := choices[-1].get("message"):
        message = {key: value for key, value in whole.items() if value or key == "content"}
    else:
        message = _joined([choice.get("delta") or {"content": choice.get("text")} for choice in choices])
    return Reply({"content": None} | message | {"role": "assistant"}, reason, usage and tokens_of(usage))


def _joined(deltas: list[Json]) -> Json:
    texts = {key: "".join(delta.get(key) or "" for delta in deltas) for key in _STREAMED_TEXTS}
    calls: dict[int, Json] = {}
    for piece in (piece for delta in deltas for piece in _calls(delta)):
        call = calls.setdefault(piece.get("index") or 0, tool_call(None, "", ""))
        function = piece.get("function") or {}
        call["id"] = call["id"] or piece.get("id")
        call["function"]["name"] = function.get("name") or call["function"]["name"]
        call["function"]["arguments"] += function.get("arguments") or ""
    return {key: value for key, value in (texts | {"tool_calls": list(calls.values())}).items() if value}


def _calls(message: Json) -> list[Json]:
    return message.get("tool_calls") or []


CHAT = Dialect(_take_conversation, _read_reply, lambda event: event["choices"][0]["delta"]["content"])
