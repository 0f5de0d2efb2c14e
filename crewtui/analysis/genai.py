"""A span's name and attributes in OpenTelemetry's conventions for generative AI."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..runs.run import Span
from ..runs.span_text import as_text, message_content, request_text, result_text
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


def span_name(span: Span) -> str:
    operation, _ = _OPERATIONS.get(span.kind, (None, None))
    if span.kind == "task":
        return f"{operation} {span.name} ({span.agent})" if span.agent else f"{operation} {span.name}"
    return f"{operation} {_model(span)[1] if span.kind == 'model' else span.name}" if operation else span.label


def span_attributes(span: Span, hide: Callable[[str], str]) -> Json:
    """`hide` takes the secrets out of a text. Lists and objects go as JSON, which every collector takes."""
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
            "gen_ai.tool.call.arguments": as_text(span.request["arguments"]),
            "gen_ai.tool.call.result": attributes["output.value"],
        }
    return {name: _encoded(_hidden(value, hide)) for name, value in attributes.items() if value is not None}


def _of_model_call(call: Span) -> Json:
    request, (provider, model) = call.request, _model(call)
    attributes: Json = {
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": model,
        "server.address": str(call.info.get("host", "")).partition(":")[0] or None,
        "gen_ai.input.messages": [_message(message) for message in request["messages"]],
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
    with suppress(TypeError, ValueError):
        return json.loads(call["function"]["arguments"])
    return call["function"]["arguments"]


def _call_id(tool: Span) -> str | None:
    """The id under which the model asked for this call."""
    earlier = (tool.run.spans[index] for index in reversed(range(tool.parent_id or 0, tool.id))) if tool.agent else ()
    asking = next((each for each in earlier if each.kind == "model" and each.parent_id == tool.parent_id), None)
    calls = (asking.result["message"].get("tool_calls") or []) if asking and asking.result else []
    named = [call for call in calls if call["function"]["name"] == tool.name] or calls
    same = [call for call in named if _arguments(call) == tool.request["arguments"]] or named
    return same[0].get("id") if len(same) == 1 else None


def _hidden(value: Any, hide: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {hide(key): _hidden(item, hide) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_hidden(item, hide) for item in value)
    return hide(value) if isinstance(value, str) else value


def _encoded(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
