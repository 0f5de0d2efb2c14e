"""Carrying out a model's tool calls. Whatever goes wrong becomes the call's result, for the model to read."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel, ValidationError

from ..capture import spans
from ..capture.overrides import overrides
from ..capture.tool_watch import WatchedTool, in_batch
from ..definition.models import Agent
from ..definition.signatures import arguments_model, call_name, parameters_schema
from ..definition.tools import Tool
from ..wire.protocol import Json
from .call_spans import CallSpan, WatchedCallSpan
from .hooks import call, code_info
from .structured import describe
from .team import Team


class BadArguments(Exception):
    pass


class UnknownTool(Exception):
    pass


class Announced(NamedTuple):
    """A call whose span is open."""

    span: CallSpan
    finish: Callable[[], str]


class OfferedTool(Protocol):
    @property
    def name(self) -> str: ...

    def schema(self) -> Json:
        """The tool as the model is told of it."""

    def open(self, team: Team, agent: Agent, arguments: Any) -> Announced:
        """Announce a call now. It is carried out later."""


class FunctionTool:
    def __init__(self, tool: Tool) -> None:
        self.tool = tool
        self.name = call_name(tool)

    def schema(self) -> Json:
        return function_schema(self.name, self.tool.description, parameters_schema(self.tool))

    def open(self, team: Team, agent: Agent, arguments: Any) -> Announced:
        def work(request: Json) -> str:
            parsed = validated(team, arguments_model(self.tool), request["arguments"])
            given = {str(field.alias): getattr(parsed, key) for key, field in type(parsed).model_fields.items()}
            return _as_text(call(self.tool.function, **given, **parsed.model_extra or {}))

        cache = team.cache_for(agent, pure=self.tool.effect == "pure")
        info: Json = code_info(self.tool) | {"effect": self.tool.effect}
        open_span: Callable[..., CallSpan] = functools.partial(CallSpan, "tool", self.name)
        if spans.attached():
            open_span = functools.partial(WatchedCallSpan, self.name, tool=WatchedTool((self.tool.function,)), **info)
        # Two tools may share a name, so the cache goes by the function.
        return open_cached(cache, id(self.tool.function), open_span, {"arguments": arguments}, work)


def carry_out(team: Team, agent: Agent, tools: Mapping[str, OfferedTool], calls: list[Json]) -> list[str]:
    """The results of the calls in one reply of a model, which run side by side."""
    results: list[str | Future[str]] = []
    announced: list[Announced] = []

    def start_announced() -> None:
        while announced:
            span, finish = announced.pop(0)
            span.wait()
            # A call that is served, and that no pause can hold, needs no thread.
            is_instant = spans.link.unattended and span.action != "go" and not span.redoing
            results.append(finish() if is_instant or len(calls) == 1 else spans.in_thread(finish))

    # In a replay the debugger can judge one call while the next is announced. A repeated call waits for the cache.
    are_distinct = len({(called["name"], called["arguments"]) for called in calls}) == len(calls)
    together = spans.link.unattended and overrides.replay and are_distinct
    with in_batch(object()):
        try:
            for called in calls:
                announced.append(open_call(team, agent, tools, called))
                if not together:
                    start_announced()
        finally:
            start_announced()
        return [result if isinstance(result, str) else result.result() for result in results]


def open_call(team: Team, agent: Agent, tools: Mapping[str, OfferedTool], called: Json) -> Announced:
    name = called["name"]
    try:
        arguments = json.loads(called["arguments"] or "{}")
    except ValueError:
        arguments = called["arguments"]
    if name in tools:
        run = tools[name].open(team, agent, arguments)
    else:
        run = open_failure(
            name, arguments, UnknownTool(team.prompts("errors.unknown_tool", tool=name, tools=", ".join(tools)))
        )

    def finish() -> str:
        try:
            return run.finish()
        except Exception as error:
            return team.prompts("errors.tool_failed", tool=name, error=str(error) or type(error).__name__)

    return Announced(run.span, finish)


def open_failure(name: str, arguments: Any, error: Exception) -> Announced:
    """A call that reaches no code at all."""

    def fail(_request: Json) -> str:
        raise error

    open_span = functools.partial(CallSpan, "tool", name, effect="pure")
    return open_cached(None, name, open_span, {"arguments": arguments}, fail)


def open_cached(
    cache: dict[str, str] | None,
    identity: object,
    open_span: Callable[..., CallSpan],
    request: Any,
    work: Callable[[Json], str],
) -> Announced:
    """Announce a call that will be answered from the crew's cache or by doing `work`."""
    known = {} if cache is None else cache

    def key(request: Json) -> str:
        return json.dumps([identity, request], sort_keys=True)

    cached = key(request) in known
    span = open_span(request, cached=cached)

    def finish() -> str:
        result = str(span.run(lambda request: known[key(request)] if cached and not span.edited else work(request)))
        known[key(span.request)] = result
        return result

    return Announced(span, finish)


def validated(team: Team, model: type[BaseModel], arguments: Any) -> BaseModel:
    if not isinstance(arguments, dict):
        raise BadArguments(team.prompts("errors.bad_arguments", problems="they are not a JSON object"))
    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        raise BadArguments(team.prompts("errors.bad_arguments", problems=describe(error))) from None


def function_schema(name: str, description: str, parameters: Json) -> Json:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def _as_text(result: Any) -> str:
    if isinstance(result, BaseModel):
        return result.model_dump_json()
    if isinstance(result, (dict, list)):
        try:
            return json.dumps(result, ensure_ascii=False, default=str)
        except TypeError:  # keys that JSON can't have
            pass
    return str(result)
