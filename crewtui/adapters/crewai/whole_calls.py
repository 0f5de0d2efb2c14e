"""A call that can't be recorded at its HTTP request, since it sends none that we know. It is one `model` span."""

from __future__ import annotations

import asyncio
import functools
import json
from typing import Any, cast

from ...capture import prices, spans
from ...capture.model_calls.awaiting import run_span
from ...capture.model_calls.calls import Fetch, ModelCall, SpanClass, active, discard
from ...capture.model_calls.model_request import ModelHttpRequest
from ...capture.model_calls.model_response import result_of
from ...capture.network.exchange import HttpResponse
from ...capture.patching import Original
from ...capture.values import catchable
from ...definition.script_names import is_scripted
from ...wire.payloads import ChatMessage, ModelRequest, ModelResult
from ...wire.protocol import Json, Stamps
from ...wire.stamps import stamp
from . import chat, custom_llms, llms, scripted
from .llm_call import LlmCall
from .scope import as_data

Outcome = tuple[Any, Exception | None]  # what a call returned, or what it raised


class _Meter(ModelCall):
    """Learns what a call used, from any model requests that it does send and from what it tells CrewAI."""

    is_one_span = True

    def __init__(self, model: str) -> None:
        super().__init__()
        self.tracked: list[Json] = []
        self._model = model
        self._results: list[ModelResult] = []

    async def exchange(self, asked: ModelHttpRequest, fetch: Fetch, span_class: SpanClass) -> HttpResponse:
        if (span := spans.current.get()) and span.observes:
            span.observed["opaque"] = True  # the request has no span, so running the call again would pay for it again
        response = await fetch(asked.http, discard)
        self._results.append(result_of(response, asked.dialect, self._model))
        return response

    def result_of(self, reply: Any) -> ModelResult:
        message, native = chat.shown_reply(reply)
        reason = self._results[-1].get("finish_reason") if self._results else None
        result: ModelResult = {"message": cast(ChatMessage, message), "finish_reason": reason}
        result["native"] = native | {"tracked": self.tracked}
        reports = [cast(Json, usage) for each in self._results if (usage := each.get("usage"))] or self.tracked
        keys = ("prompt_tokens", "completion_tokens", "cached_tokens", "cache_write_tokens")
        tokens = prices.Tokens(*(sum(report.get(key, 0) for report in reports) for key in keys))
        return prices.add_figures(result, self._model, tokens)


async def run_custom(call: LlmCall, span_class: SpanClass) -> Any:
    asked = _request_of(call)
    return await _run(call, custom_llms.open_span(call.llm, span_class, asked, call.span_info()), asked, [])


async def run_scripted(call: LlmCall, span_class: SpanClass) -> Any:
    asked = _request_of(call)
    asked["params"]["rules"] = scripted.script_of(asked["model"]).digest
    return await _run(call, span_class("model", asked["model"], asked, **call.span_info()), asked, [])


async def record_finished(call: LlmCall, span_class: SpanClass, outcome: Outcome) -> Any:
    """For a call that has ended with no request, as when a key is missing. It can still be edited or answered."""
    stamps: Stamps = {} if outcome[1] else {"code:": stamp(json.dumps(chat.shown_reply(outcome[0])[0]))}
    asked = _request_of(call)
    span = span_class("model", asked["model"], asked, **call.span_info() | {"stamps": stamps})
    return await _run(call, span, asked, [outcome])


def track_usage(original: Original, llm: Any, usage_data: Any) -> Any:
    """The call won't run when it is served, so what it adds to CrewAI's totals is kept to be added again."""
    if isinstance(meter := active.get(), _Meter) and isinstance(report := as_data(usage_data), dict):
        meter.tracked.append({key: value for key, value in report.items() if isinstance(value, int)})
    return original(llm, usage_data)


async def _run(call: LlmCall, span: spans.OpenSpan, asked: ModelRequest, finished: list[Outcome]) -> Any:
    """`finished` may hold the outcome of an attempt that has been made already."""
    applied = cast(Json, asked)
    live: tuple[ModelResult | None, Any] = None, None  # a result, and the reply that it describes

    def apply_edit() -> None:
        nonlocal applied
        call.take_edit(applied, span.request)
        applied = span.request

    async def work(request: Json) -> ModelResult:
        nonlocal live
        meter = _Meter(request["model"])
        if finished and request == applied:
            reply, error = finished.pop()
            if error:
                raise error
        else:
            finished.clear()
            apply_edit()
            if is_scripted(request["model"]):
                return await _scripted_result(request, call, span)
            if not span.redoing:
                call.before_sending(span)
            reply = await meter.run(call.invoke, blocking=not isinstance(span, spans.AsyncOpenSpan))
        live = meter.result_of(reply), reply
        return live[0]

    try:
        result = await run_span(span, work)
    except Exception as error:
        raised = (finished and finished[0][1]) or catchable(error)
    else:
        apply_edit()
        if live[0] and result["message"] == live[0]["message"]:
            return live[1]
        if live[0]:  # it has counted its own usage
            result = result | {"native": (result.get("native") or {}) | {"tracked": []}}
        return call.reply_from(result)
    raise raised


async def _scripted_result(request: Json, call: LlmCall, span: spans.OpenSpan) -> ModelResult:
    answer = functools.partial(scripted.answer, request, call.options)
    return cast(ModelResult, await asyncio.to_thread(answer) if isinstance(span, spans.AsyncOpenSpan) else answer())


def _request_of(call: LlmCall) -> ModelRequest:
    given = {"stop": sorted(llms.stop_words(call.llm)), "response_format": as_data(call.options.get("response_model"))}
    return {
        "model": call.name_of(),
        "messages": [cast(ChatMessage, chat.shown_message(message)) for message in chat.listed(call.messages)],
        "tools": [as_data(tool) for tool in call.options.get("tools") or [] if isinstance(tool, dict)],
        "params": {key: value for key, value in given.items() if value},
    }
