"""LLM classes that a project has written itself."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Iterator
from types import CodeType, ModuleType
from typing import Any

from ...capture import spans
from ...capture.fingerprint import fingerprint
from ...capture.model_calls.calls import SpanClass
from ...capture.overrides import overrides
from ...capture.tool_watch import ToolSpan, WatchedTool
from ...capture.tool_watch.ownership import attributes_of
from ...wire.payloads import ModelRequest
from ...wire.protocol import Json, SpanInfo

_CLIENTS = re.compile(r"(openai|anthropic|litellm|groq|ollama|mistralai|google\.genai)\b|crewai\.llm(s\.providers|$)")
_MODEL_PATH = re.compile(r"/chat/completions$|/v1/(messages|responses)$|/api/(chat|generate)$|:generateContent")
_NOT_SETTINGS = ("_token_usage", "stop")  # CrewAI's own count, and the stop words, which are in the request


class _Span(ToolSpan):
    span_kind = "model"


class _AsyncSpan(_Span, spans.AsyncOpenSpan):
    pass


def is_recorded_at_its_request(llm: Any) -> bool:
    """Whether it will send a request that we know, going by the clients and addresses that it holds or names.

    This has to be settled before the call, which a replay may skip. Either mistake is safe: a call that is recorded
    whole is watched like a tool, and one that turns out to send nothing just runs again.
    """
    if any(_CLIENTS.match(each.__module__) for each in type(llm).__mro__):
        return True
    if overrides.format_1:  # in format 1, an LLM that passed its call on to another was one span
        return False
    held = list(attributes_of(llm).values())
    held += [item for value in held if isinstance(value, (list, tuple)) for item in value]
    return any(map(_leads_to_a_model, held)) or _code_leads_to_a_model(llm.__class__)


def open_span(llm: Any, span_class: SpanClass, request: ModelRequest, info: SpanInfo) -> spans.OpenSpan:
    """Open a custom LLM's span.

    Like a tool that reads, it is served while its code, its settings and what it read are unchanged.
    """

    def settings() -> Json:
        return {key: value for key, value in attributes_of(llm).items() if key not in _NOT_SETTINGS}

    watched_class = _AsyncSpan if span_class is spans.AsyncOpenSpan else _Span
    info = info | {"stamps": {"code:": _code_stamp(llm.__class__)}}
    return watched_class(request["model"], request, WatchedTool((type(llm),), llm, settings), **info)


_code_stamp = functools.cache(fingerprint)


@functools.cache
def _code_leads_to_a_model(llm_class: type) -> bool:
    classes = [each for each in llm_class.__mro__ if not each.__module__.startswith(("crewai.", "pydantic"))]
    methods = [inspect.unwrap(each) for owner in classes for each in vars(owner).values() if inspect.isfunction(each)]
    return any(_leads_to_a_model(value) for method in methods for value in _named(method.__code__, method.__globals__))


def _named(code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """The constants and globals that the code uses. A name that is no global may be a module that it imports."""
    yield from (namespace[name] if name in namespace else ModuleType(name) for name in code.co_names)
    for constant in code.co_consts:
        yield from _named(constant, namespace) if isinstance(constant, CodeType) else [constant]


def _leads_to_a_model(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_MODEL_PATH.search(value))
    if isinstance(value, ModuleType):
        return bool(_CLIENTS.match(value.__name__))
    definition = value if isinstance(value, type) or inspect.isfunction(value) else type(value)
    return bool(_CLIENTS.match(str(definition.__module__)))
