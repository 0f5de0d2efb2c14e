"""What a model call used and why it ended, gathered from wherever each provider and version mentions it."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from typing import Any

from ...capture import prices, spans
from ...capture.patching import Original, wrap_method
from ...wire.protocol import Json
from .scope import as_data, here

_PROMPT = ("prompt_tokens", "prompt_token_count", "input_tokens")
_COMPLETION = ("completion_tokens", "candidates_token_count", "output_tokens")
_CACHED = ("cached_tokens", "cached_prompt_tokens")
_READERS = ("_extract_openai_token_usage", "_extract_anthropic_token_usage")


@dataclass
class Meter:
    """One attempt at a call. The sources overlap, so only one of them is counted."""

    tracked: list[Json] = field(default_factory=list)  # what the LLM added to its own totals
    logged: list[Json] = field(default_factory=list)  # what the agent's token counter was told
    responses: list[Json] = field(default_factory=list)
    finish_reason: str | None = None
    remark: str | None = None  # text beside tool calls, which CrewAI drops

    def figures(self, model: str) -> Json:
        reports = self.tracked or self.responses or self.logged
        prompt, completion, cached = (_total(reports, keys) for keys in (_PROMPT, _COMPLETION, _CACHED))
        known = bool(prompt or completion)
        return {
            "finish_reason": self.finish_reason,
            "usage": {"prompt_tokens": prompt, "completion_tokens": completion} if known else None,
            "cost": prices.cost(model, prompt, completion, min(cached, prompt)) if known else None,
            "window": prices.window(model),
        }


def count_again(native: Json, llm: Any, callbacks: Any) -> None:
    """Add a served call to CrewAI's totals, so that the program sees the figures that it saw live."""
    for report in native.get("tracked", []) if hasattr(llm, "_token_usage") else []:
        llm._track_token_usage_internal(report)
    counters = [counter for each in callbacks or [] if (counter := getattr(each, "token_cost_process", None))]
    for report in native.get("logged", []):
        for counter in counters:
            counter.sum_successful_requests(1)
            counter.sum_prompt_tokens(_total([report], _PROMPT))
            counter.sum_completion_tokens(_total([report], _COMPLETION))


def of_conversion(converted: Any) -> list[Json]:
    """The library that makes the call keeps the response on the object that it returns."""
    report = _report(getattr(getattr(converted, "_raw_response", None), "usage", None))
    return [report] if report else []


def watch_responses(llm: Any) -> None:
    """Early versions keep no `finish_reason`, so it is read off the provider's response. These modules load late."""
    for name in _READERS:
        wrap_method(type(llm), name, _read_argument)
    if "litellm" in sys.modules:
        wrap_method(sys.modules["litellm"], "completion", _read_result)


def track(original: Original, llm: Any, usage_data: Any) -> Any:
    if (meter := _meter()) and (report := _report(usage_data)):
        meter.tracked.append(report)
    return original(llm, usage_data)


def log(original: Original, counter: Any, kwargs: Any, response_obj: Any, *args: Any, **rest: Any) -> Any:
    if (meter := _meter()) and isinstance(response_obj, dict) and (report := _report(response_obj.get("usage"))):
        meter.logged.append(report)
    return original(counter, kwargs, response_obj, *args, **rest)


def emit(original: Original, bus: Any, source: Any, event: Any) -> Any:
    """The bus runs its handlers on a pool, too late to tell which call an event belongs to."""
    if call := here().call:
        kind = type(event).__name__
        if kind == "LLMStreamChunkEvent" and spans.watched() and event.chunk and not event.tool_call:
            call.span.stream(event.chunk)
        elif kind == "LLMCallCompletedEvent" and (reason := getattr(event, "finish_reason", None)):
            call.meter.finish_reason = str(reason).lower()
    return original(bus, source, event)


def _read_argument(original: Original, *args: Any, **kwargs: Any) -> Any:
    _read(args[-1] if args else None)
    return original(*args, **kwargs)


def _read_result(original: Original, *args: Any, **kwargs: Any) -> Any:
    _read(response := original(*args, **kwargs))
    return response


def _read(response: Any) -> None:
    if not (meter := _meter()):
        return
    if report := _report(getattr(response, "usage", None)):
        meter.responses.append(report)
    choice = (getattr(response, "choices", None) or [None])[0]
    reason = getattr(choice, "finish_reason", None) or getattr(response, "stop_reason", None)
    meter.finish_reason = str(reason) if reason else meter.finish_reason
    meter.remark = getattr(getattr(choice, "message", None), "content", None)


def _meter() -> Meter | None:
    call = here().call
    return call.meter if call else None


def _report(usage: Any) -> Json:
    data = as_data(usage)
    if not isinstance(data, dict):
        return {}
    details = data.get("prompt_tokens_details") or {}
    cached = {"cached_tokens": details.get("cached_tokens")} if isinstance(details, dict) else {}
    return {key: value for key, value in (cached | data).items() if isinstance(value, int)}


def _total(reports: list[Json], keys: tuple[str, ...]) -> int:
    return sum(next((report[key] for key in keys if report.get(key)), 0) for report in reports)
