"""A span's name and attributes in OpenTelemetry's conventions for generative AI."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..runs.run import Span
from ..runs.span_text import message_content, messages_kept, request_text, result_text
from ..wire.protocol import Json
from .figures import source_of

# By our kind: the convention's operation, and the kind under which viewers that read OpenInference draw it.
_OPERATIONS = {
    "flow": ("invoke_workflow", "CHAIN"),
    "crew": ("invoke_workflow", "CHAIN"),
    "task": ("invoke_agent", "AGENT"),
    "delegation": ("invoke_agent", "AGENT"),
    "model": ("chat", "LLM"),
    "tool": ("execute_tool", "TOOL"),
    "guardrail": (None, "GUARDRAIL"),
}
_PROVIDERS = {  # where the convention's name differs from the prefix of a model's
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "google": "gcp.gemini",
    "mistral": "mistral_ai",
    "vertex_ai": "gcp.vertex_ai",
    "xai": "x_ai",
}
_PARAMETERS = ("temperature", "top_p", "top_k", "max_tokens", "frequency_penalty", "presence_penalty", "seed")
_USAGE = {
    "prompt_tokens": "input_tokens",
    "completion_tokens": "output_tokens",
    "cached_tokens": "cache_read.input_tokens",
    "cache_write_tokens": "cache_creation.input_tokens",
}
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def span_name(span: Span) -> str:
    operation, _ = _OPERATIONS.get(span.kind, (None, None))
    if span.kind == "task":
        return f"{operation} {span.name} ({span.agent})" if span.agent else f"{operation} {span.name}"
    return f"{operation} {_model(span)[1] if span.kind == 'model' else span.name}" if operation else span.label


class SpanAttributes:
    """For the spans of one run, in order. Lists and objects go as JSON, which every collector takes."""

    def __init__(self, hide: Callable[[str], str]) -> None:
        """`hide` takes the secrets out of a text."""
        self._hide = hide
        self._prompts: dict[str | None, tuple[list[Json], list[str]]] = {}  # by agent, its last and each message's JSON

    def of(self, span: Span) -> Json:
        attributes = {name: self._encoded(value) for name, value in _attributes(span).items() if value is not None}
        if span.kind == "model":
            attributes["gen_ai.input.messages"] = self._prompt(span)
        return attributes

    def _prompt(self, call: Span) -> str:
        """In a loop, only the new messages are gone through."""
        messages, (earlier, encoded) = call.request["messages"], self._prompts.get(call.agent, ([], []))
        kept = messages_kept(earlier, messages)
        encoded = encoded[:kept] + [self._encoded(_message(new)) for new in messages[kept:]]
        self._prompts[call.agent] = messages, encoded
        return f"[{', '.join(encoded)}]"

    def _encoded(self, value: Any) -> Any:
        hidden = _hidden(value, self._hide)
        return _as_json(hidden) if isinstance(hidden, (dict, list)) else hidden


def _attributes(span: Span) -> Json:
    operation, drawn_as = _OPERATIONS.get(span.kind, (None, "CHAIN"))
    attributes = {
        "gen_ai.operation.name": operation,
        "gen_ai.agent.name": span.agent,
        "gen_ai.workflow.name": span.name if span.traits.frame else None,
        "openinference.span.kind": drawn_as,
        "crewtui.span.id": span.id,
        "crewtui.span.kind": span.kind,
        "crewtui.span.source": source_of(span),
        "crewtui.task": span.task and span.task.label,
        "crewtui.notes": span.info.get("notes"),
        "output.value": None if span.failed else result_text(span) or None,
    }
    if span.kind == "model":
        attributes |= _of_model_call(span)
    else:
        attributes["input.value"] = request_text(span) or None
    if span.kind == "tool":
        attributes |= {
            "gen_ai.tool.name": span.name,
            "gen_ai.tool.type": "function",
            "gen_ai.tool.call.id": _call_id(span),
            "gen_ai.tool.call.arguments": attributes["input.value"],
            "gen_ai.tool.call.result": attributes["output.value"],
        }
    return attributes


def _of_model_call(call: Span) -> Json:
    request, (provider, model) = call.request, _model(call)
    attributes: Json = {
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
        "server.address": str(call.info.get("host", "")).partition(":")[0] or None,
        "gen_ai.tool.definitions": [{"type": "function"} | tool.get("function", tool) for tool in request["tools"]]
        or None,
    }
    for name in _PARAMETERS:
        if isinstance(value := request["params"].get(name), int | float):
            attributes[f"gen_ai.request.{name}"] = value
    if call.failed or not (reply := call.result):
        return attributes
    reason = reply.get("finish_reason") or "stop"
    attributes["gen_ai.output.messages"] = [_message(reply["message"]) | {"finish_reason": reason}]
    attributes["gen_ai.response.finish_reasons"] = (reason,)
    # A reused call took no tokens this time, and must not be added to the team's bill again.
    prefix, usage = "gen_ai.usage" if call.source == "live" else "crewtui.saved", reply.get("usage") or {}
    attributes |= {f"{prefix}.{name}": usage.get(ours) for ours, name in _USAGE.items()}
    return attributes | {"crewtui.cost_usd" if call.source == "live" else "crewtui.saved.cost_usd": call.cost}


def _model(call: Span) -> tuple[str, str]:
    """The provider, and its own name for the model."""
    prefix, _, model = call.name.partition("/")
    if not model:
        guessed = {"claude": "anthropic", "gemini": "gemini"}.get(call.name.partition("-")[0], "openai")
        prefix, model = guessed, call.name
    return _PROVIDERS.get(prefix, prefix), model


def _message(message: Json) -> Json:
    text = message_content(message)
    if message["role"] == "tool":
        answer = {"type": "tool_call_response", "id": message.get("tool_call_id"), "response": text}
        return {"role": "tool", "parts": [answer]}
    parts: list[Json] = [{"type": "text", "content": text}] if text else []
    for call in message.get("tool_calls") or []:
        name = call["function"]["name"]
        parts.append({"type": "tool_call", "id": call.get("id"), "name": name, "arguments": _arguments(call)})
    return {"role": message["role"], "parts": parts}


def _arguments(call: Json) -> Any:
    arguments = call["function"]["arguments"]
    return _parsed(arguments) if isinstance(arguments, str) else arguments


@functools.lru_cache(64)  # each call of a reply is compared with all of its tools
def _parsed(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    return text


def _call_id(tool: Span) -> str | None:
    """The id under which the model asked for this call."""
    earlier = (tool.run.spans[index] for index in reversed(range(tool.parent_id or 0, tool.id))) if tool.agent else ()
    asking = next((each for each in earlier if each.kind == "model" and each.parent_id == tool.parent_id), None)
    calls = (asking.result["message"].get("tool_calls") or []) if asking and asking.result else []
    named = [call for call in calls if call["function"]["name"] == tool.name] or calls
    arguments = tool.request["arguments"]
    same = [call for call in named if _arguments(call) == arguments] or named
    return same[0].get("id") if len(same) == 1 else None


def _hidden(value: Any, hide: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return hide(value)
    if isinstance(value, dict):
        return {hide(key): _hidden(item, hide) for key, item in value.items()}
    return type(value)(_hidden(item, hide) for item in value) if isinstance(value, (list, tuple)) else value
