"""A model's tool call on its way to a tool. One that never arrives gets a span too, or nobody would see it."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...capture import spans
from ...capture.fingerprint import fingerprint
from ...capture.patching import Original
from ...wire.names import plain_name
from ...wire.protocol import Json
from . import chat
from .scope import here, within
from .tool_info import is_delegation


class UnknownTool(Exception):
    pass


class BadArguments(Exception):
    pass


@dataclass
class Dispatch:
    arrived: bool = False  # the call has a span, of a tool or a delegation
    rejected: bool = False  # the arguments didn't fit


def arrive() -> bool:
    """Note that the call has reached its tool, and say whether it had done so before."""
    if (dispatch := here().dispatch) is None:
        return False
    is_retry, dispatch.arrived = dispatch.arrived, True
    return is_retry


def native_call(original: Original, executor: Any, tool_call: Any) -> Any:
    def send(arguments: Any) -> Any:
        return original(executor, tool_call if arguments is None else chat.with_arguments(tool_call, arguments))

    return _dispatched(*chat.called_function(tool_call), executor.original_tools or [], send)


def unpacked_call(original: Original, executor: Any, **call: Any) -> Any:
    def send(arguments: Any) -> Any:
        return original(executor, **call | ({} if arguments is None else {"func_args": arguments}))

    name, written = chat.called_function({"name": call["func_name"], "arguments": call["func_args"]})
    return _dispatched(name, written, executor.original_tools or [], send)


def planned_call(original: Original, tool_call: Any, **options: Any) -> Any:
    def send(arguments: Any) -> Any:
        return original(tool_call if arguments is None else chat.with_arguments(tool_call, arguments), **options)

    return _dispatched(*chat.called_function(tool_call), options["original_tools"], send)


def text_call(original: Original, agent_action: Any, tools: list[Any], *args: Any, **kwargs: Any) -> Any:
    def send(arguments: Any) -> Any:
        action = agent_action
        if arguments is not None:
            action = copy.copy(agent_action)
            action.tool_input = json.dumps(arguments)
        return original(action, tools, *args, **kwargs)

    return _dispatched(agent_action.tool, agent_action.tool_input, tools, send)


def _dispatched(name: str, written: str, tools: list[Any], send: Callable[[Any], Any]) -> Any:
    """`send` takes edited arguments, or None. It returns CrewAI's outcome, whose `result` the model will read."""
    dispatch = Dispatch()
    with within(dispatch=dispatch):
        outcome = send(None)
    if dispatch.arrived:
        return outcome
    tool = next((each for each in tools if plain_name(each.name) == plain_name(name)), None)
    try:
        arguments = json.loads(written or "{}")
    except ValueError:
        arguments = written
    misfit = dispatch.rejected or not isinstance(arguments, dict)
    # With neither, CrewAI answered in the tool's place: a repeated call, a usage limit, a hook.
    error = UnknownTool if tool is None else BadArguments if misfit else None
    if tool:
        name = "_".join(tool.name.lower().split()) if is_delegation(tool) else tool.name
    on_offer = fingerprint(*(text for each in tools for text in (each.name, each.description)))
    span = spans.OpenSpan(
        "tool",
        name,
        {"arguments": arguments},
        effect="pure",
        cached=not error,
        stamps={"code:": on_offer},
        format_1={"fingerprint": on_offer},
    )

    def work(request: Json) -> str:
        if span.edited:
            with within(dispatch=Dispatch()):
                return _text_of(send(request["arguments"]))
        if error:
            raise error(_text_of(outcome))
        span.note("CrewAI answered in the tool's place")
        return _text_of(outcome)

    try:
        text = span.run(work)
    except Exception as failure:
        text = str(failure)  # the recorded words, which in some versions hold ids that are new in each run
    (outcome if isinstance(outcome, dict) else vars(outcome))["result"] = text
    return outcome


def _text_of(outcome: Any) -> str:
    return str(outcome["result"] if isinstance(outcome, dict) else outcome.result)
