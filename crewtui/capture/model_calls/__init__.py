"""Recording requests to a model's endpoint as `model` spans. The HTTP transports of `capture.network` hand them over.

`calls` opens and ends the spans. `model_request` and `model_response` convert between HTTP and a span's data, using
`dialects` for each provider's format.
"""

from __future__ import annotations

from types import ModuleType
from typing import Any, cast

from .. import spans
from ..network.exchange import Arriving, AsyncArriving, AsyncSend, HttpRequest, HttpResponse, Send, as_async, whole
from ..patching import Original, when_imported, wrap_method
from . import streams
from .awaiting import run_blocking
from .calls import Feed, Fetch, ModelCall, SpanClass, Streaming, active, discard
from .model_request import recognise


def install() -> None:
    """These SDKs retry inside one method. Wrapping it gives one span for all the attempts."""
    for sdk in ("openai", "anthropic"):
        when_imported(f"{sdk}._base_client", _wrap_sdk)


def is_model_call(request: HttpRequest) -> bool:
    call, span = active.get(), spans.current.get()
    if span and span.kind == "model" and not (call and call.is_one_span):
        return False  # the built-in engine's own call, which has its span already
    return recognise(request, at_any_path=bool(call and call.at_any_path)) is not None


def exchange(request: HttpRequest, send: Send) -> Arriving:
    async def fetch(http: HttpRequest, feed: Feed | None) -> HttpResponse:
        arriving, chunks = send(http), []
        if feed is None and streams.is_stream(arriving):
            raise Streaming(arriving)
        try:
            for chunk in arriving.chunks:
                chunks.append(chunk)
                (feed or discard)(arriving.headers, chunk)
        finally:
            arriving.close()
        return HttpResponse(arriving.status, arriving.headers, b"".join(chunks))

    try:
        reply = run_blocking(_exchange(request, fetch, spans.OpenSpan))
    except Streaming as streaming:
        return streams.passed_on(cast(Arriving, streaming.response), streaming.end)
    return whole(reply.status, reply.headers, reply.body)


async def aexchange(request: HttpRequest, send: AsyncSend) -> AsyncArriving:
    async def fetch(http: HttpRequest, feed: Feed | None) -> HttpResponse:
        arriving, chunks = await send(http), []
        if feed is None and streams.is_stream(arriving):
            raise Streaming(arriving)
        try:
            async for chunk in arriving.chunks:
                chunks.append(chunk)
                (feed or discard)(arriving.headers, chunk)
        finally:
            await arriving.close()
        return HttpResponse(arriving.status, arriving.headers, b"".join(chunks))

    try:
        reply = await _exchange(request, fetch, spans.AsyncOpenSpan)
    except Streaming as streaming:
        return await streams.apassed_on(cast(AsyncArriving, streaming.response), streaming.end)
    return as_async(whole(reply.status, reply.headers, reply.body))


async def _exchange(request: HttpRequest, fetch: Fetch, span_class: SpanClass) -> HttpResponse:
    asked = recognise(request, at_any_path=True)
    assert asked
    return await (_call_in_progress() or ModelCall()).exchange(asked, fetch, span_class)


def _call_in_progress() -> ModelCall | None:
    """A thread that a call has started may outlive it, or send requests beside it."""
    call = active.get()
    return call if call and call.is_running and not call.is_busy else None


def _wrap_sdk(module: ModuleType) -> None:
    wrap_method(getattr(module, "SyncAPIClient", None), "request", _sdk_request)
    wrap_method(getattr(module, "AsyncAPIClient", None), "request", _async_sdk_request)


def _sdk_request(original: Original, *args: Any, **kwargs: Any) -> Any:
    async def invoke() -> Any:
        return original(*args, **kwargs)

    return original(*args, **kwargs) if _call_in_progress() else run_blocking(ModelCall().run(invoke, blocking=True))


async def _async_sdk_request(original: Original, *args: Any, **kwargs: Any) -> Any:
    if _call_in_progress():
        return await original(*args, **kwargs)
    return await ModelCall().run(lambda: original(*args, **kwargs), blocking=False)
