"""Live calls through litellm."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from typing import Any

from ..capture import prices, spans
from ..capture.model_calls.dialects.chat import tokens_of
from ..capture.model_calls.model_response import ModelError, why_unanswered
from ..wire.payloads import ModelResult
from ..wire.protocol import Json
from ..wire.providers import endpoint_of, provider_of
from .litellm_loader import load_litellm
from .retries import CutOff, with_retries

__all__ = ["ModelError"]

_THINKING = re.compile(r"\s*<(think|thinking)>(.*?)</\1>", re.DOTALL)


def complete(
    request: Json, timeout: float, retries: int, span: spans.OpenSpan, wait_for_turn: Callable[[], None]
) -> ModelResult:
    began = time.monotonic()
    litellm = load_litellm()
    if (loading := time.monotonic() - began) > 0.1:  # a suite must not hold that against the model
        span.facts["loading_seconds"] = round(loading, 3)
    model = request["model"]
    arguments = _routed(model, request["params"], ollama_route="ollama_chat") | {"messages": request["messages"]}
    if request["tools"]:
        arguments["tools"] = request["tools"]
    else:  # providers refuse these on their own
        arguments = {
            key: value for key, value in arguments.items() if key not in ("parallel_tool_calls", "tool_choice")
        }
    if "json_schema" in arguments.get("response_format", {}) and not _takes_schema(model):
        del arguments["response_format"]  # the prompt carries the schema too

    def attempt(deadline: float) -> Any:
        limits = {"timeout": timeout, "max_retries": 0}  # litellm keeps a client for each timeout, so it must not vary
        sent = arguments | limits | {"messages": [*map(_sendable, request["messages"])]}
        response = _streamed(sent, deadline, span) if spans.watched() else litellm.completion(**sent)
        if not response or not response.choices:
            raise CutOff("the reply was empty")
        return response

    result = _result(model, with_retries(model, arguments, attempt, timeout, retries, span, wait_for_turn))
    span.observed.pop("reply", None)
    if reason := why_unanswered(result):
        span.observed["reply"] = result  # it has been paid for
        raise ModelError(f"{model}: {reason}")
    return result


def embed(model: str, params: Json, timeout: float, text: str, span: spans.OpenSpan) -> list[float]:
    litellm = load_litellm()
    arguments = _routed(model, params, ollama_route="ollama") | {"timeout": timeout, "max_retries": 0}

    def attempt(_deadline: float) -> list[float]:
        return list(litellm.embedding(input=[text], **arguments).data[0]["embedding"])

    return with_retries(model, arguments, attempt, timeout, 4, span, lambda: None)


def _routed(model: str, params: Json, ollama_route: str) -> Json:
    """litellm's arguments. For Ollama it ignores API_BASE, and its plain route asks for tool calls in the prompt."""
    if provider_of(model) != "ollama":
        return {"model": model, **params}
    routed = f"{ollama_route}/{model.partition('/')[2]}"
    # litellm would look up an unlisted model at Ollama's default address, wherever the call itself goes.
    load_litellm().model_cost.setdefault(routed, {"litellm_provider": ollama_route})
    variable = endpoint_of(model, params, os.environ).address_from
    address = os.environ.get(variable, "").removesuffix("/").removesuffix("/v1")
    return {"model": routed, **params} | ({"api_base": address} if address else {})


def _sendable(message: Json) -> Json:
    """A copy, since litellm rewrites what it is given. Lone surrogates are replaced, since UTF-8 can't carry them."""
    content = message.get("content")
    return message | ({"content": content.encode(errors="replace").decode()} if isinstance(content, str) else {})


def _streamed(arguments: Json, deadline: float, span: spans.OpenSpan) -> Any:
    litellm = load_litellm()
    stream = litellm.completion(**arguments, stream=True, stream_options={"include_usage": True})
    refusal = _listen_for_refusal(stream)
    chunks, finished = [], False
    for chunk in stream:
        # Gemini's reason comes with its last text, and a later chunk may clear it.
        finished = finished or bool(stream.intermittent_finish_reason)
        if time.monotonic() > deadline:
            raise TimeoutError
        chunks.append(chunk)
        if chunk.choices and (text := chunk.choices[0].delta.content):
            span.stream(text)
    if not (finished or stream.received_finish_reason):  # litellm would make one up
        raise CutOff("the reply was cut off mid-stream")
    response = litellm.stream_chunk_builder(chunks, messages=arguments["messages"])
    if response and refusal:
        response.choices[0].message.provider_specific_fields = {"refusal": "".join(refusal)}
    return response


def _listen_for_refusal(stream: Any) -> list[str]:
    """litellm drops the refusal from an OpenAI stream. The list fills with its pieces as the stream is read."""
    from openai import Stream

    pieces: list[str] = []

    def note(chunk: Any) -> Any:
        pieces.extend(text for choice in chunk.choices or () if (text := getattr(choice.delta, "refusal", None)))
        return chunk

    if isinstance(stream.completion_stream, Stream):
        stream.completion_stream = map(note, stream.completion_stream)
    return pieces


def _result(model: str, response: Any) -> ModelResult:
    choice = response.choices[0]
    message = choice.message.model_dump(exclude_none=True)
    # litellm moves thinking out of a whole reply but not a streamed one, and watching must not change a run.
    if thinking := _THINKING.match(message.get("content") or ""):
        message |= {"reasoning_content": thinking[2], "content": message["content"][thinking.end() :]}
    extra = message.pop("provider_specific_fields", None) or {}
    message |= {"provider_specific_fields": extra} if any(extra.values()) else {}
    message |= {"refusal": extra["refusal"]} if extra.get("refusal") else {}
    usage = getattr(response, "usage", None)
    result: ModelResult = {"message": message, "finish_reason": choice.finish_reason}
    return prices.add_figures(result, model, tokens_of(usage.model_dump()) if usage else None)


def _takes_schema(model: str) -> bool:
    listed = prices.listing(model)
    return bool(listed.get("supports_response_schema")) if listed else model.startswith(("openai/", "hosted_vllm/"))
