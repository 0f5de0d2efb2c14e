"""A model's tool call on its way to a tool. A call that reaches no tool gets a span too, so that it can be seen."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from ...capture import spans
from ...capture.fingerprint import fingerprint
from ...capture.overrides import overrides
from ...capture.patching import Original
from ...capture.tool_watch import in_batch
from ...capture.tool_watch.portable import portable
from ...wire.names import plain_name
from ...wire.protocol import Json, SpanInfo
from . import chat
from .scope import here, within
from .tool_info import is_delegation, tool_info
from .tool_settings import name_for_the_model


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

    with _in_batch_of(executor):
        return _dispatched(*chat.called_function(tool_call), executor.original_tools or [], send)


def unpacked_call(original: Original, executor: Any, **call: Any) -> Any:
    def send(arguments: Any) -> Any:
        return original(executor, **call | ({} if arguments is None else {"func_args": arguments}))

    name, written = chat.called_function({"name": call["func_name"], "arguments": call["func_args"]})
    with _in_batch_of(executor):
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


def _in_batch_of(executor: Any) -> AbstractContextManager[None]:
    """The conversation grows between calls that run one after the other, and not between those that run together."""
    return in_batch((id(executor), executor.iterations, len(executor.messages)))


def _dispatched(name: str, written: str, tools: list[Any], send: Callable[[Any], Any]) -> Any:
    """`send` takes edited arguments, or None. It returns CrewAI's outcome, whose `result` the model will read."""
    dispatch = Dispatch()
    with within(dispatch=dispatch):
        outcome = send(None)
    if dispatch.arrived:
        return outcome
    tool = next(
        (each for each in tools if plain_name(name) in map(plain_name, (each.name, name_for_the_model(each)))), None
    )
    try:
        arguments = json.loads(written or "{}")
    except ValueError:
        arguments = written
    misfit = dispatch.rejected or not isinstance(arguments, dict)
    # If neither went wrong, CrewAI answered for the tool, as it does for a repeated call, a usage limit or a hook.
    error = UnknownTool if tool is None else BadArguments if misfit else None
    if tool:
        name = "_".join(tool.name.lower().split()) if is_delegation(tool) else tool_info(tool).name
    on_offer = fingerprint(*(f"{name_for_the_model(each)} {portable(each.description)}" for each in tools))
    info: SpanInfo = {"effect": "pure", "cached": not error, "stamps": {"code:": on_offer}}
    if overrides.format_1:
        texts = (text for each in tools for text in (each.name, each.description))
        info["format_1"] = {
            "fingerprint": fingerprint(*texts),
            "name": tool.name if tool and not is_delegation(tool) else name,
        }
    span = spans.OpenSpan("tool", name, {"arguments": arguments}, **info)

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
        text = str(failure)  # use the recorded message, since some versions put new ids in theirs
    (outcome if isinstance(outcome, dict) else vars(outcome))["result"] = text
    return outcome


def _text_of(outcome: Any) -> str:
    return str(outcome["result"] if isinstance(outcome, dict) else outcome.result)
