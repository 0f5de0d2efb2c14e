"""Anthropic's Messages API, which Bedrock and Vertex also offer for Claude."""

from __future__ import annotations

from typing import Any

from ....wire.protocol import Json
from ...prices import Tokens
from .dialect import Dialect, MessageBuilder, Reply, count, function_tool, without


def _take_conversation(body: Json) -> tuple[list[Json], list[Json]]:
    turns = [_turn("system", body.pop("system"))] if body.get("system") else []
    turns += [_turn(each["role"], each["content"], without(each, "role", "content")) for each in body.pop("messages")]
    tools = [function_tool(tool, "input_schema") for tool in body.pop("tools", None) or ()]
    return [message for turn in turns for message in turn.messages()], tools


def _turn(role: str, content: Any, extra: Json | None = None) -> MessageBuilder:
    turn = MessageBuilder(role, extra)
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if block["type"] == "text":
            turn.add_text(block["text"], without(block, "type", "text"))
        elif block["type"] == "tool_use":
            turn.add_call(block["id"], block["name"], block["input"], without(block, "type", "id", "name", "input"))
        elif block["type"] == "tool_result":
            rest = without(block, "type", "tool_use_id", "content")
            turn.add_result(block["tool_use_id"], block.get("content"), rest)
        elif block["type"].endswith("thinking"):
            turn.add_extra(block)
        else:
            turn.add_attachment(block)
    return turn


def _read_reply(events: list[Json]) -> Reply:
    message = events[0] if "content" in events[0] else _joined(events)
    usage = message.get("usage")
    read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    for_an_hour = count(usage, "cache_creation", "ephemeral_1h_input_tokens")
    prompt = count(usage, "input_tokens") + read + written
    tokens = Tokens(prompt, count(usage, "output_tokens"), read, written, for_an_hour)
    return Reply(_turn("assistant", message["content"]).reply(), message.get("stop_reason"), tokens)


def _joined(events: list[Json]) -> Json:
    [start] = [event["message"] for event in events if event["type"] == "message_start"]
    usage, reason = dict(start.get("usage") or {}), None
    blocks: dict[int, Json] = {}
    for event in events:
        if event["type"] == "content_block_start":
            blocks[event["index"]] = dict(event["content_block"])
        elif event["type"] == "content_block_delta":
            block, delta = blocks[event["index"]], event["delta"]
            if "text" in delta:
                block["text"] += delta["text"]
            elif "partial_json" in delta:
                block["input"] = (block["input"] or "") + delta["partial_json"]
        elif event["type"] == "message_delta":
            reason = event["delta"].get("stop_reason")
            usage |= {key: value for key, value in (event.get("usage") or {}).items() if value}
    return {"content": list(blocks.values()), "stop_reason": reason, "usage": usage}


ANTHROPIC = Dialect(_take_conversation, _read_reply, lambda event: event["delta"]["text"])
