"""A scripted model as one of CrewAI's LLMs."""

from __future__ import annotations

import asyncio
import functools
import json
import re
from typing import TYPE_CHECKING, Any

from ...capture import spans
from ...capture.overrides import overrides
from ...capture.patching import find
from ...definition.problems import CrewError
from ...definition.script_names import script_path
from ...wire.errors import Refusal
from ...wire.names import one_line
from ...wire.project_files import project_folder
from ...wire.protocol import Json
from . import chat, mcp_tools, source_lines
from .scope import as_data, here

if TYPE_CHECKING:
    from ...definition.script import Script

_WINDOW = 128_000  # what CrewAI is told, so that it doesn't shorten a prompt
_ANSWER, _ACTION = "Final Answer:", "Action Input:"  # an agent that has no native tools asks for these


@functools.cache
def llm_class() -> Any:
    class ScriptedLLM(find("crewai.llms.base_llm:BaseLLM")):  # type: ignore[misc]
        def call(self, messages: Any, tools: Any = None, *args: Any, **options: Any) -> Any:
            """Only a call that the debugger has redirected here gets this far. `whole_calls` answers the others."""
            request = {"model": self.model, "messages": [*map(chat.shown_message, chat.listed(messages))]}
            result = answer(request | {"tools": as_data(tools or [])}, options)
            return chat.rebuilt_reply(result, options.get("response_model"), bool(tools))

        async def acall(self, messages: Any, *args: Any, **options: Any) -> Any:
            return await asyncio.to_thread(self.call, messages, *args, **options)

        def supports_function_calling(self) -> bool:
            return True

        def get_context_window_size(self) -> int:
            return _WINDOW

        def get_input_tokens_count(self, messages: Any, *args: Any, **kwargs: Any) -> int:
            return len(str(messages)) // 4  # the inherited estimate logs a warning each time

    return ScriptedLLM


def new_llm(model: str, response_format: Any = None) -> Any:
    script_of(model)  # so that a fault in the file refuses the run before it begins
    llm = llm_class()(model=model)
    llm.response_format = response_format
    return llm


@functools.cache
def script_of(model: str) -> Script:
    from ...definition.script import Script

    path = script_path(model, project_folder())
    assert path
    source_lines.note_file(path)
    try:
        return Script(path)
    except CrewError as error:
        raise Refusal(str(error)) from None


def answer(request: Json, options: Json) -> Json:
    """The result of a model span, in the form that the agent has asked for."""
    agent, span, messages = options.get("from_agent") or here().agent, spans.current.get(), request["messages"]
    instructions = "" if request["tools"] else "".join(str(message.get("content")) for message in messages[:2])
    result = script_of(request["model"]).reply(
        messages,
        one_line(getattr(agent, "role", "")),
        bool(request["tools"]) or (_ACTION in instructions and not here().forced),
        span.stream if span and spans.watched() else None,
        overrides.script_seed,
    )
    message, is_parsed = result["message"], bool(options.get("response_model"))
    for call in message.get("tool_calls", []):
        call["function"]["name"] = _as_offered(call["function"]["name"], agent, instructions)
    if _ACTION in instructions and (calls := message.pop("tool_calls", None)):
        name, arguments = chat.called_function(calls[0])
        message["content"] = f"Thought: {message['content'] or ''}\nAction: {name}\n{_ACTION} {arguments}"
        is_parsed = False
    elif _ANSWER in instructions and _ANSWER not in message["content"] and not is_parsed:
        message["content"] = f"{_ANSWER} {message['content']}"
    return result | {"native": {"tracked": [result["usage"]], "parsed": is_parsed and _is_json(message["content"])}}


def _as_offered(name: str, agent: Any, instructions: str) -> str:
    """A script calls a tool by its own name. CrewAI puts a server's command before that, and respells it."""
    executor = getattr(agent, "agent_executor", None)
    respelled = (not instructions and find("crewai.utilities.string_utils:sanitize_tool_name")) or str
    for tool in getattr(executor, "original_tools", None) or getattr(agent, "tools", None) or []:
        origin = mcp_tools.origin_of(tool)
        if _plain(name) == _plain(origin[1] if origin else tool.name):
            return str(respelled(tool.name))
    return name


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


def _is_json(text: str | None) -> bool:
    try:
        return isinstance(json.loads(text or ""), dict)
    except ValueError:
        return False
