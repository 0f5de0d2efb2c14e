"""Telling which provider's format a request is in, and reading it and its response as OpenAI's chat format."""

from __future__ import annotations

import contextlib
import functools
import re
from typing import Any

from ....wire.protocol import Json
from .anthropic import ANTHROPIC
from .bedrock import CONVERSE
from .chat import CHAT
from .dialect import Dialect, Reply
from .gemini import GEMINI
from .ollama import OLLAMA
from .responses import RESPONSES

_BEDROCK = r"/model/(?P<model>.+)/"
_INVOKE = rf"{_BEDROCK}invoke(-with-response-stream)?"
_PROMPTS = ("prompt", "inputs", "inputText", "message")
# How the path ends, the fields that the body must have, the dialect, and the provider if the address doesn't say.
# The fields matter: mail and chat services have paths such as /messages too.
_ROUTES = [
    (re.compile(f"{path}/?$"), fields.split(), dialect, provider)
    for path, fields, dialect, provider in [
        (r"/deployments/(?P<model>[^/]+)/chat/completions", "messages", CHAT, "azure"),
        (r"/chat/completions", "messages", CHAT, "openai"),
        (r"/completions", "model prompt", CHAT, "openai"),
        (r"/responses", "model", RESPONSES, "openai"),
        (r"/messages", "model messages", ANTHROPIC, "anthropic"),
        (r"/models/(?P<model>[^/]+):(streamR|r)awPredict", "messages anthropic_version", ANTHROPIC, "vertex_ai"),
        (r"/(?P<model>[^/]+):(streamG|g)enerateContent", "contents", GEMINI, "gemini"),
        (rf"{_BEDROCK}converse(-stream)?", "", CONVERSE, "bedrock"),
        (_INVOKE, "messages anthropic_version", ANTHROPIC, "bedrock"),
        (_INVOKE, "messages", CONVERSE, "bedrock"),
        (_INVOKE, "prompt", CHAT, "bedrock"),
        (_INVOKE, "inputText textGenerationConfig", CHAT, "bedrock"),
        (r"/api/chat", "model messages", OLLAMA, "ollama"),
        (r"/api/generate", "model prompt", OLLAMA, "ollama"),
    ]
]
_NO_COMPLETION = re.compile(r"embed|token|rerank|moderation|rout", re.IGNORECASE)
_FINISH_REASONS = {
    "stop": "end_turn stop_sequence completed tool_use",
    "length": "max_tokens max_output_tokens model_context_window_exceeded",
    "content_filter": "refusal safety recitation blocklist prohibited_content spii content_filtered",
}
_COMMON_REASON = {word: reason for reason, words in _FINISH_REASONS.items() for word in words.split()}
_SHAPE_ERRORS = (LookupError, TypeError, AttributeError, ValueError)


@functools.lru_cache(maxsize=256)
def may_be_routed(path: str) -> bool:
    """A quick test, which spares other requests the parsing of their bodies."""
    return any(pattern.search(path) for pattern, *_ in _ROUTES)


def route(path: str, body: Json) -> tuple[Dialect, str, re.Match[str]] | None:
    for pattern, fields, dialect, provider in _ROUTES:
        if (found := pattern.search(path)) and all(field in body for field in fields):
            return dialect, provider, found
    return None


def asks_for_completion(path: str, body: Json) -> bool:
    """For an unknown path, when it is already known that a model is being called."""
    return not _NO_COMPLETION.search(path.rpartition("/")[2]) and any(key in body for key in ("messages", *_PROMPTS))


def split_body(dialect: Dialect, body: Json) -> tuple[list[Json], list[Json], Json]:
    """The messages, the tools and all the rest. A shape that the dialect doesn't know stays whole in the rest."""
    with contextlib.suppress(*_SHAPE_ERRORS):
        rest = dict(body)
        messages, tools = dialect.take_conversation(rest)
        if all(map(_is_message, messages)) and all(isinstance(tool, dict) for tool in tools):
            return list(messages), list(tools), rest
    rest = dict(body)
    prompt = next((key for key in _PROMPTS if isinstance(rest.get(key), str)), None)
    return [{"role": "user", "content": rest.pop(prompt)}] if prompt else [], [], rest


def read_reply(dialect: Dialect, events: list[Any]) -> Reply | None:
    """A gateway may answer in another provider's format, so the others are tried too."""
    events = [event for event in events if isinstance(event, dict)]
    for each in (dialect, CHAT, ANTHROPIC, GEMINI, CONVERSE):
        with contextlib.suppress(*_SHAPE_ERRORS):
            if _is_message((reply := each.read_reply(events)).message):
                word = reply.finish_reason and reply.finish_reason.lower()
                reason = _COMMON_REASON.get(word or "", word)
                calls_tools = reason == "stop" and reply.message.get("tool_calls")
                return reply._replace(finish_reason="tool_calls" if calls_tools else reason)
    return None


def streamed_text(dialect: Dialect, event: Any) -> str:
    with contextlib.suppress(*_SHAPE_ERRORS):
        return str(dialect.text_of_event(event) or "")
    return ""


def _is_message(message: Json) -> bool:
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    texts = [message["role"], *(function[key] for function in functions for key in ("name", "arguments"))]
    return all(isinstance(text, str) for text in texts)
