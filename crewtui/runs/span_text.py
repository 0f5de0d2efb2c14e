"""What a span was given and what it gave back, as text."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ..wire.payloads import CHARACTERS_PER_TOKEN
from ..wire.protocol import Json
from ..wire.secrets import with_bare_marks
from .hashing import FOLDER_MARK, with_folder_moved
from .run import Span


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def estimated_tokens(text: str) -> int:
    return -(-len(text) // CHARACTERS_PER_TOKEN)


def message_content(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, list):  # blocks, of which some are text
        return "\n".join(as_text(block.get("text", block) if isinstance(block, dict) else block) for block in content)
    return as_text(content)


def message_calls(message: Json) -> list[str]:
    calls = [call.get("function") or {} for call in message.get("tool_calls") or []]
    return [f"{call.get('name')}({_readable(call.get('arguments'))})" for call in calls]


def message_text(message: Json) -> str:
    return "\n".join(filter(None, [message_content(message), *message_calls(message)]))


def messages_kept(earlier: list[Json], messages: list[Json]) -> int:
    """How many messages a prompt has from an earlier one that it goes on from. Zero if it doesn't go on from it."""
    return len(earlier) if len(earlier) < len(messages) and messages[: len(earlier)] == earlier else 0


def request_text(span: Span, changes: Json | None = None) -> str:
    request = span.request | changes if changes else span.request
    if not span.traits.text:
        return as_text(request) if request else ""
    return "\n\n".join(filter(None, (text for field in span.traits.text for text in _texts(field, request[field]))))


def _texts(field: str, value: Any) -> list[str]:
    if field == "messages":
        return [message_text(message) for message in value]
    if field == "context" and isinstance(value, list):
        return [passage["text"] for passage in value]
    return [as_text(value)]


def result_text(span: Span) -> str:
    return error_text(span.error) if span.error else result_as_text(span.kind, span.result)


def comparable_result(span: Span) -> str:
    """Its result in a form that is the same in another checkout, and in an export."""
    return with_bare_marks(with_folder_moved(json.dumps(result_text(span)), span.run.folder, FOLDER_MARK))


def result_as_text(kind: str, result: Any) -> str:
    if result is None:
        return ""
    match kind:
        case "model":
            return message_text(result["message"])
        case "task" | "crew":
            return as_text(result["raw"])
        case "request":
            return f"{result['status']} {result['text']}".strip()
        case "disk":
            return ""
        case "memory":
            return "\n\n".join(piece["text"] for piece in result)
    return as_text(result)


def error_text(error: Mapping[str, Any], frames: bool = False) -> str:
    """An error as text. With `frames`, the user's own part of the traceback comes first."""
    plain = error.get("refused") or str(error.get("module")).startswith("crewtui")
    text = error["message"] if plain else f"{error['type']}: {error['message']}".removesuffix(": ")
    places = [f"{file}:{line} in {name}\n    {code}\n" for file, line, name, code in error.get("frames") or []]
    return "".join([*places, text] if frames else [text])


def _readable(arguments: Any) -> str:
    """Arguments without \\u escapes, so that they can be read and searched."""
    try:
        return json.dumps(json.loads(arguments), ensure_ascii=False)
    except (TypeError, ValueError):
        return as_text(arguments)
