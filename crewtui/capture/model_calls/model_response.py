"""A model's HTTP response as the result of a `model` span, and a result as a response."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, cast

from ...wire.errors import describe_error, rebuild_error
from ...wire.payloads import ChatMessage, ModelResult
from ...wire.protocol import Json
from .. import prices
from ..network.exchange import Headers, HttpResponse, header
from ..values import catchable
from . import dialects, framing, stored_responses
from .dialects import chat
from .dialects.dialect import Dialect, Reply
from .model_request import ModelHttpRequest

FAILED = "error"  # the finish_reason of a response that holds no reply
_LONGEST_COMPLAINT = 2000


class ModelError(Exception):
    pass


def result_of(response: HttpResponse, dialect: Dialect, model: str) -> ModelResult:
    body = framing.decode(header(response.headers, "content-type"), response.body)
    values = [data for _, data in body.events]
    if complaint := _complaint(response.status, body):
        reply = Reply({"role": "assistant", "content": f"HTTP {response.status}: {complaint}"}, FAILED, None)
    else:
        reply = dialects.read_reply(dialect, values) or _unknown_reply(values, response.headers)
    result: ModelResult = {"message": cast(ChatMessage, reply.message), "finish_reason": reply.finish_reason}
    result["native"] = stored_responses.store(response, body)
    return prices.add_figures(result, model, reply.tokens)


def unreachable(error: Exception) -> ModelResult:
    """For a request that got no response at all. `recorded_response` raises the error again."""
    message: ChatMessage = {"role": "assistant", "content": str(error)}
    return {"message": message, "finish_reason": FAILED, "native": {"unreachable": describe_error(error)}}


def why_unanswered(result: ModelResult) -> str | None:
    """The reason, if the result is no answer. Sending the same request again would most likely end the same way."""
    message, reason = cast(Json, result["message"]), result.get("finish_reason")
    if reason == FAILED:
        return str(message["content"])
    if refusal := message.get("refusal"):
        return f"the model refused: {refusal}"
    if reason == "content_filter":
        return "the provider's content filter stopped the reply"
    if reason == "length" and not (str(message.get("content") or "").strip() or message.get("tool_calls")):
        return "the reply reached its token limit before any answer. Reasoning counts too, so raise max_tokens"
    return None


def recorded_response(result: Json) -> HttpResponse | None:
    """None for a result that no server sent, such as one that a person typed."""
    native = result.get("native")
    if isinstance(native, dict) and "unreachable" in native:
        raise catchable(rebuild_error(native["unreachable"]))
    return stored_responses.restore(cast(Json, native)) if stored_responses.is_stored_response(native) else None


def made_up_response(result: Json, asked: ModelHttpRequest) -> HttpResponse:
    """A response in OpenAI's chat format, for a result that no server sent."""
    events: list[Any] = chat.events_for(result["message"], asked.name, asked.is_streamed)
    if asked.is_streamed:
        body = framing.Body("sse", [("", event) for event in [*events, "[DONE]"]])
        return HttpResponse(200, [("content-type", "text/event-stream")], framing.encode(body))
    return HttpResponse(200, [("content-type", "application/json")], json.dumps(events[0]).encode())


def text_streamer(dialect: Dialect, show: Callable[[str], None]) -> Callable[[Headers, bytes], None]:
    """A function to feed with a response's chunks. It passes on the reply's text as that arrives."""
    pending = b""

    def feed(headers: Headers, chunk: bytes) -> None:
        nonlocal pending
        events, pending = framing.complete_events(header(headers, "content-type"), pending + chunk)
        if text := "".join(dialects.streamed_text(dialect, event) for event in events):
            show(text)

    return feed


def _complaint(status: int, body: framing.Body) -> str | None:
    """What the server says is wrong. Gateways and streams report errors under status 200 too."""
    for name, data in body.events:
        fields = data if isinstance(data, dict) else {}
        error = fields.get("error") or (isinstance(inner := fields.get("response"), dict) and inner.get("error"))
        if error or status >= 300 or name == "error" or name.startswith(framing.AWS_EXCEPTION):
            described = error or data
            described = described.get("message", described) if isinstance(described, dict) else described
            return str(described)[:_LONGEST_COMPLAINT] or "no reason was given"
        if body.framing == "json" and "choices" in fields and not fields["choices"]:
            return "the reply was empty"
    return None if body.events else "the response was empty"


def _unknown_reply(values: list[Any], headers: Headers) -> Reply:
    """Shown whole. Bedrock counts tokens in its headers, whatever the model's format."""
    text = "\n".join(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in values)
    prompt, completion = (header(headers, f"x-amzn-bedrock-{side}-token-count") for side in ("input", "output"))
    tokens = prices.Tokens(int(prompt), int(completion)) if prompt.isdigit() and completion.isdigit() else None
    return Reply({"role": "assistant", "content": text}, None, tokens)
