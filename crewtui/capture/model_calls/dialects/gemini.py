"""Gemini's generateContent, at Google AI and on Vertex. Its fields may be spelled in camel case or snake case."""

from __future__ import annotations

from ....wire.protocol import Json
from ...prices import Tokens
from .dialect import Dialect, MessageBuilder, Reply, count, without

_SYSTEM = ("systemInstruction", "system_instruction")
_DECLARATIONS = ("functionDeclarations", "function_declarations")
_CALL = ("functionCall", "function_call")
_RESULT = ("functionResponse", "function_response")


def _take_conversation(body: Json) -> tuple[list[Json], list[Json]]:
    turns = [_turn("system", body.pop(key)["parts"]) for key in _SYSTEM if body.get(key)]
    for content in body.pop("contents"):
        role = "assistant" if content.get("role") == "model" else content.get("role", "user")
        turns.append(_turn(role, content["parts"]))
    tools: list[Json] = []
    for tool in body.pop("tools", None) or ():
        tools += [{"type": "function", "function": each} for key in _DECLARATIONS for each in tool.get(key, ())]
        tools += filter(None, [without(tool, *_DECLARATIONS)])
    return [message for turn in turns for message in turn.messages()], tools


def _turn(role: str, parts: list[Json]) -> MessageBuilder:
    turn = MessageBuilder(role)
    for part in parts:
        if part.get("thought"):
            turn.add_extra(part)
        elif "text" in part:
            turn.add_text(part["text"], without(part, "text"))
        elif call := _either(part, _CALL):
            extra = without(part, *_CALL) | without(call, "id", "name", "args")
            turn.add_call(call.get("id"), call["name"], call.get("args"), extra)
        elif result := _either(part, _RESULT):
            extra = without(part, *_RESULT) | without(result, "id", "response")
            content = result["response"]
            if len(content) == 1 and isinstance(text := next(iter(content.values())), str):
                content, extra = text, extra | {"field": next(iter(content))}
            turn.add_result(result.get("id"), content, extra)
        else:
            turn.add_attachment(part)
    return turn


def _read_reply(events: list[Json]) -> Reply:
    candidates = [each for event in events for each in event.get("candidates") or () if not each.get("index")]
    is_blocked = any((event.get("promptFeedback") or {}).get("blockReason") for event in events)
    reason = "content_filter" if is_blocked else candidates[-1].get("finishReason")
    parts = [part for each in candidates for part in (each.get("content") or {}).get("parts") or ()]
    usage = next((event["usageMetadata"] for event in reversed(events) if event.get("usageMetadata")), None)
    thoughts = count(usage, "thoughtsTokenCount")
    tokens = Tokens(
        count(usage, "promptTokenCount"),
        count(usage, "candidatesTokenCount") + thoughts,
        count(usage, "cachedContentTokenCount"),
        reasoning=thoughts,
    )
    return Reply(_turn("assistant", parts).reply(), reason, tokens)


def _text_of_event(event: Json) -> str | None:
    text: str | None = _turn("assistant", event["candidates"][0]["content"]["parts"]).reply()["content"]
    return text


def _either(part: Json, spellings: tuple[str, str]) -> Json | None:
    return part.get(spellings[0]) or part.get(spellings[1])


GEMINI = Dialect(_take_conversation, _read_reply, _text_of_event)
