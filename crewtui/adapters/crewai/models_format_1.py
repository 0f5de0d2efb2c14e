"""How format 1 recorded model calls: at `LLM.call`, with a list of settings. Frozen, so that its runs go on serving."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Callable
from typing import Any

from ...capture import spans
from ...wire.protocol import Format1Identity, Json
from . import chat, llms
from .scope import as_data, here

INJECTED_DATE = re.compile(r"\n\nCurrent Date: [^\n]+")
_PARKED_RESULT = re.compile(r"tool-result-[\w-]{22}")
_RECORDED = (
    "temperature top_p top_k n seed max_tokens max_completion_tokens max_output_tokens presence_penalty "
    "frequency_penalty logit_bias reasoning_effort thinking thinking_config verbosity response_format tool_choice "
    "parallel_tool_calls instructions builtin_tools num_ctx"
)
_ENDPOINTS = ("base_url", "api_base", "endpoint")


def identity(llm: Any, messages: Any, options: Json) -> Format1Identity:
    name, params = llms.model_name(llm), _parameters(llm)
    if schema := options.get("response_model"):
        params["response_format"] = as_data(schema)
    shown = [chat.shown_message(message) for message in chat.listed(messages)]
    tools = [as_data(tool) for tool in options.get("tools") or [] if isinstance(tool, dict)]
    request = {"model": name, "messages": shown, "tools": tools, "params": params}
    return {"name": name, "request": request, "volatile": _volatile(shown)}


def log_usage_again(native: Json, callbacks: Any) -> None:
    """Add a served call to the agent's token counter, which versions before 1.0 take a crew's totals from."""
    counters = [counter for each in callbacks or [] if (counter := getattr(each, "token_cost_process", None))]
    for report in native.get("logged", []):
        for counter in counters:
            counter.sum_successful_requests(1)
            counter.sum_prompt_tokens(report.get("prompt_tokens", 0))
            counter.sum_completion_tokens(report.get("completion_tokens", 0))


def counted_tokens(llm: Any, text: bytes, count: Callable[[], Any]) -> int:
    """A provider's count of a long text was a `tool` span."""
    arguments = {"model": llms.model_name(llm), "text": hashlib.blake2b(text, digest_size=8).hexdigest()}
    span = spans.OpenSpan("tool", "count tokens", {"arguments": arguments}, effect="pure")
    return int(span.run(lambda _request: str(count())))


def _parameters(llm: Any) -> Json:
    extra = getattr(llm, "additional_params", None) or {}
    settings = {**extra, **{key: value for key, value in vars(llm).items() if value is not None}}
    params = {key: as_data(settings[key]) for key in _RECORDED.split() if settings.get(key) is not None}
    if stop := llms.stop_words(llm):
        params["stop"] = sorted(stop)
    endpoint = next((str(settings[key]) for key in _ENDPOINTS if settings.get(key)), None)
    if endpoint and not any(endpoint.startswith(each.rstrip("/")) for each in os.environ.values() if "://" in each):
        params["api_base"] = re.sub(r"(?<=://)[^/]*@|\?.*", "", endpoint)
    return params


def _volatile(messages: list[Json]) -> list[str]:
    """The text that was left out of a match: Flow ids, the injected date and the ids of long tool results."""
    texts = [message["content"] for message in messages if isinstance(message.get("content"), str)]
    found = list(here().flow_ids)
    if getattr(here().agent, "inject_date", False):
        found += [date for text in texts for date in INJECTED_DATE.findall(text)]
    if any(_PARKED_RESULT.search(text) for text in texts):
        found += _PARKED_RESULT.findall(json.dumps(messages))
    return list(dict.fromkeys(found))
