"""Agents that were meant to use tools, and could not."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...runs.run import Span
from ...runs.span_text import message_content
from ...wire.names import plain_name
from ..origins import agent_outline
from .check import WORK, Check, Sign, are_tools_recorded, children_of, facts_of, prompt_of

# Their makers' own servers let a model call a tool under a response format. vLLM, Ollama and the like don't.
_CALLS_UNDER_A_FORMAT = re.compile(r"(^|[/.])(gpt-(?!oss)\d|o\d|claude|gemini-[3-9])")
_FORMAT_KEYS = ("response_format", "format", "guided_json")


class ToolOffers(Check):
    kinds = (*WORK, "crew", "flow")

    def exited(self, span: Span) -> Iterator[Sign]:
        if empty := facts_of(span).get("mcp_without_tools"):
            yield _empty_server(span, empty[0]["server"], empty[0]["listed"])
        if span.kind not in WORK or span.failed or children_of(span, "tool", "delegation"):
            return
        if calls := [call for call in children_of(span, "model") if not call.failed]:
            yield from _never_offered(span, calls)
            yield from _shut_out(calls)


def _empty_server(span: Span, server: str, listed: list[str]) -> Sign:
    message = f"the MCP server `{server}` gave {span.agent or 'its agent'} no tools, so the answer came without them."
    advice = f"Its filter matches none of {', '.join(listed)}." if listed else "Check that it starts and lists tools."
    return Sign("no-tools", span, message, advice)


def _never_offered(work: Span, calls: list[Span]) -> Iterator[Sign]:
    names = (agent_outline(work) or {}).get("tools")
    if names and not any(_offers_tools(call, names) for call in calls):
        message = f"{work.agent} has the tools {', '.join(names)}, but its model was offered none."
        advice = "Try a model with native tool calls, or move the structured output to a later task."
        yield Sign("no-tools", work, message, advice)


def _offers_tools(call: Span, names: list[str]) -> bool:
    """Whether tools are offered, natively or in the prompt. A task's own tools replace its agent's, so any will do."""
    if call.request["tools"]:
        return True
    prompt = plain_name(prompt_of(call))
    return any(plain_name(name) in prompt for name in [*names, "Action Input"])


def _shut_out(calls: list[Span]) -> Iterator[Sign]:
    for call in calls:
        reply = call.result["message"]
        is_json = not reply.get("tool_calls") and message_content(reply).lstrip().startswith(("{", "["))
        if not is_json or _CALLS_UNDER_A_FORMAT.search(call.name) or not are_tools_recorded(call):
            continue
        if call.request["tools"] and any(map(call.request["params"].get, _FORMAT_KEYS)):
            message = (
                f"{call.agent} used none of its tools ({', '.join(call.tool_names)}). They were sent with a "
                "response_format, under which many servers let a model write nothing but that JSON."
            )
            advice = "Use the tools in one task, and ask for the structured output in the next."
            yield Sign("tools-unused", call, message, advice)
            return
