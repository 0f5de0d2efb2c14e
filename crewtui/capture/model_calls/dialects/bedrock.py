"""Bedrock's Converse API."""

from __future__ import annotations

from ....wire.protocol import Json
from ...prices import Tokens
from .dialect import Dialect, MessageBuilder, Reply, count, function_tool, without


def _take_conversation(body: Json) -> tuple[list[Json], list[Json]]:
    turns = [_turn("system", body.pop("system"))] if body.get("system") else []
    turns += [_turn(message["role"], message["content"]) for message in body.pop("messages")]
    tools = []
    if config := body.get("toolConfig"):
        tools = [function_tool(tool.get("toolSpec", tool), "inputSchema") for tool in config["tools"]]
        body["toolConfig"] = without(config, "tools")
    return [message for turn in turns for message in turn.messages()], tools


def _turn(role: str, blocks: list[Json]) -> MessageBuilder:
    turn = MessageBuilder(role)
    for block in blocks:
        if "text" in block:
            turn.add_text(block["text"], without(block, "text"))
        elif use := block.get("toolUse"):
            turn.add_call(use["toolUseId"], use["name"], use.get("input"), without(use, "toolUseId", "name", "input"))
        elif result := block.get("toolResult"):
            turn.add_result(result["toolUseId"], result["content"], without(result, "toolUseId", "content"))
        elif "reasoningContent" in block or "cachePoint" in block:
            turn.add_extra(block)
        else:
            turn.add_attachment(block)
    return turn


def _read_reply(events: list[Json]) -> Reply:
    fields = {key: value for event in events for key, value in event.items()}
    blocks = _joined(events) if "contentBlockIndex" in fields else fields["output"]["message"]["content"]
    usage = fields.get("usage")
    read, written = count(usage, "cacheReadInputTokens"), count(usage, "cacheWriteInputTokens")
    tokens = Tokens(count(usage, "inputTokens") + read + written, count(usage, "outputTokens"), read, written)
    return Reply(_turn("assistant", blocks).reply(), fields.get("stopReason"), tokens)


def _joined(events: list[Json]) -> list[Json]:
    blocks: dict[int, Json] = {}
    for event in events:
        index, delta = event.get("contentBlockIndex", 0), event.get("delta", {})
        if use := event.get("start", {}).get("toolUse"):
            blocks[index] = {"toolUse": use | {"input": ""}}
        elif "toolUse" in delta:
            blocks[index]["toolUse"]["input"] += delta["toolUse"]["input"]
        elif "text" in delta:
            blocks.setdefault(index, {"text": ""})["text"] += delta["text"]
    return list(blocks.values())


CONVERSE = Dialect(_take_conversation, _read_reply, lambda event: event["delta"]["text"])
