"""The wrappers of CrewAI's LLM methods.

The real method runs in a replay too, and `capture.model_calls` answers its HTTP request. These wrappers add what only
CrewAI knows: the model's usual name, the agent, and how to make the call again with an edit.
"""

from __future__ import annotations

import copy
import functools
import json
from collections.abc import Awaitable, Callable
from typing import Any

from ...capture import spans
from ...capture.context import setting
from ...capture.model_calls.awaiting import run_blocking
from ...capture.model_calls.calls import SpanClass, active
from ...capture.overrides import overrides
from ...capture.patching import Original
from ...definition.script_names import is_scripted
from . import chat, custom_llms, models_format_1, whole_calls
from .llm_call import LlmCall
from .scope import directly_in, here

_OPTIONS = ("tools", "callbacks", "available_functions", "from_task", "from_agent", "response_model")


def call(original: Original, llm: Any, *args: Any, **kwargs: Any) -> Any:
    if _is_under_way(llm) or not (args or "messages" in kwargs):
        return original(llm, *args, **kwargs)

    async def send(asked: Any, *args: Any, **kwargs: Any) -> Any:
        return original(llm, *args, **kwargs) if asked is llm else asked.call(*args, **kwargs)

    return run_blocking(_run(_call_of(llm, send, args, kwargs), spans.OpenSpan))


async def acall(original: Original, llm: Any, *args: Any, **kwargs: Any) -> Any:
    if _is_under_way(llm) or not (args or "messages" in kwargs):
        return await original(llm, *args, **kwargs)

    async def send(asked: Any, *args: Any, **kwargs: Any) -> Any:
        return await (original(llm, *args, **kwargs) if asked is llm else asked.acall(*args, **kwargs))

    return await _run(_call_of(llm, send, args, kwargs), spans.AsyncOpenSpan)


def convert(original: Original, instructor: Any) -> Any:
    """Turning an answer into JSON is a model call that bypasses `call`, on a client of its own."""
    if _is_under_way(instructor.llm) or not hasattr(instructor.llm, "model"):
        return original(instructor)
    schema = instructor.model

    async def send(llm: Any, messages: Any) -> Any:
        if llm is instructor.llm and messages is instructor.content:
            return original(instructor)
        text = messages if isinstance(messages, str) else "\n\n".join(str(each["content"]) for each in messages)
        converter = copy.copy(instructor)
        converter.__init__(text, schema, instructor.agent, llm)  # its client belongs to one model
        return original(converter)

    made = LlmCall(instructor.llm, instructor.content, {"response_model": schema}, send)
    run = whole_calls.run_scripted if is_scripted(made.name_of()) else _run_at_request
    reply = run_blocking(run(made, spans.OpenSpan))
    return chat.parsed(schema, reply) if isinstance(reply, str) else reply


def count_tokens(original: Original, llm: Any, messages: Any, *args: Any, **kwargs: Any) -> Any:
    """Providers count tokens over HTTP before each call, which would send a prompt ahead of a pause at that call.

    The count only decides whether to shorten a text, so an estimate will do unless the text is long.
    """
    count = functools.partial(outside_the_call, original, llm, messages, *args, **kwargs)
    if not original.__module__.startswith("crewai.llms.providers."):
        return count()
    contents = [chat.shown_message(message).get("content") for message in chat.listed(messages)]
    text = json.dumps(contents, ensure_ascii=False).encode(errors="replace")
    if (estimate := len(text) // 4) < llm.get_context_window_size() // 10:
        return estimate
    return models_format_1.counted_tokens(llm, text, count) if overrides.format_1 else count()


def outside_the_call(original: Original, *args: Any, **kwargs: Any) -> Any:
    """For hooks and functions that an LLM runs. A model request that they send is a call of their own."""
    if active.get() is None:
        return original(*args, **kwargs)
    with setting(active, None):
        return original(*args, **kwargs)


def emit(original: Original, bus: Any, source: Any, event: Any) -> Any:
    """Shows what a custom LLM streams. The bus's handlers run on a pool, too late to tell which call that is."""
    if type(event).__name__ == "LLMStreamChunkEvent" and spans.watched() and event.chunk and not event.tool_call:
        span = spans.current.get()
        if span and span.kind == "model":
            span.stream(event.chunk)
    return outside_the_call(original, bus, source, event)


def _is_under_way(llm: Any) -> bool:
    """Whether this call is nested in one that is recorded already, as when a subclass calls `super().call`."""
    outer = active.get()
    return directly_in("model") or (isinstance(outer, LlmCall) and outer.is_running and outer.llm is llm)


def _call_of(llm: Any, send: Callable[..., Awaitable[Any]], args: tuple[Any, ...], kwargs: dict[str, Any]) -> LlmCall:
    messages, rest = (args[0], args[1:]) if args else (kwargs.pop("messages"), args)
    options = dict(zip(_OPTIONS, rest, strict=False)) | kwargs
    return LlmCall(llm, messages, options, lambda asked, sent: send(asked, sent, *rest, **kwargs))


async def _run(made: LlmCall, span_class: SpanClass) -> Any:
    if is_scripted(made.name_of()):
        reply = await whole_calls.run_scripted(made, span_class)
    elif custom_llms.is_recorded_at_its_request(made.llm):
        reply = await _run_at_request(made, span_class)
    else:
        reply = await whole_calls.run_custom(made, span_class)
    if (task := here().task) and directly_in("task"):
        task.last_reply = str(chat.shown_reply(reply)[0]["content"] or "")
    return reply


async def _run_at_request(made: LlmCall, span_class: SpanClass) -> Any:
    try:
        outcome: whole_calls.Outcome = await made.run(made.invoke, blocking=span_class is spans.OpenSpan), None
    except Exception as error:
        if made.has_span:
            raise
        outcome = None, error
    return outcome[0] if made.has_span else await whole_calls.record_finished(made, span_class, outcome)
