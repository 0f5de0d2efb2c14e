"""OpenAI's Responses API."""

from __future__ import annotations

from ....wire.protocol import Json
from ...prices import Tokens
from .dialect import Dialect, MessageBuilder, Reply, count, function_tool, without


def _take_conversation(body: Json) -> tuple[list[Json], list[Json]]:
    items = body.pop("input")
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    messages = [{"role": "system", "content": body.pop("instructions")}] if body.get("instructions") else []
    for item in items:
        turn = MessageBuilder(item.get("role", "tool" if "output" in item else "assistant"))
        _add(turn, item)
        messages += turn.messages()
    return messages, [function_tool(tool, "parameters") for tool in body.pop("tools", None) or ()]


def _add(turn: MessageBuilder, item: Json) -> None:
    if item.get("type") == "function_call":
        extra = without(item, "type", "id", "call_id", "name", "arguments")
        turn.add_call(item["call_id"], item["name"], item["arguments"], extra)
    elif item.get("type") == "function_call_output":
        turn.add_result(item["call_id"], item["output"], without(item, "type", "id", "call_id", "output"))
    elif "role" in item:
        turn.add_extra(without(item, "type", "role", "content"))
        for block in [{"text": item["content"]}] if isinstance(item["content"], str) else item["content"]:
            if "text" in block:
                turn.add_text(block["text"], without(block, "type", "text"))
            else:
                turn.add_attachment(block)
    else:
        turn.add_extra(item)


def _read_reply(events: list[Json]) -> Reply:
    """The last event of a stream holds the whole response."""
    response = events[-1].get("response", events[-1])
    turn = MessageBuilder("assistant")
    for item in response["output"]:
        _add(turn, item)
    blocks = (block for item in response["output"] if "role" in item for block in item["content"])
    refusal = "".join(block["refusal"] for block in blocks if "refusal" in block)
    usage = response.get("usage")
    tokens = Tokens(
        count(usage, "input_tokens"),
        count(usage, "output_tokens"),
        count(usage, "input_tokens_details", "cached_tokens"),
        reasoning=count(usage, "output_tokens_details", "reasoning_tokens"),
    )
    reason = (response.get("incomplete_details") or {}).get("reason") or response.get("status")
    return Reply(turn.reply() | ({"refusal": refusal} if refusal else {}), reason, tokens)


def _text_of_event(event: Json) -> str | None:
    return event["delta"] if event["type"] == "response.output_text.delta" else None


RESPONSES = Dialect(_take_conversation, _read_reply, _text_of_event)
