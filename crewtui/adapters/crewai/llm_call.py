"""One call of a CrewAI LLM: what it adds to the spans of its requests, and how it takes an edit or a typed reply."""

from __future__ import annotations

import contextvars
import functools
from collections.abc import Awaitable, Callable
from typing import Any

from ...capture import spans
from ...capture.model_calls.calls import ModelCall, active
from ...capture.model_calls.model_request import ModelHttpRequest
from ...capture.overrides import overrides
from ...capture.patching import Original, find
from ...wire.names import one_line
from ...wire.protocol import Json, SpanInfo
from . import chat, llms, models_format_1
from .message_edits import with_edit
from .outline import standalone_agent
from .scope import here

# The max_rpm check that CrewAI has asked for. It is made only if the next call is live.
_rate_limit: contextvars.ContextVar[Any] = contextvars.ContextVar("rpm", default=None)


class LlmCall(ModelCall):
    def __init__(self, llm: Any, messages: Any, options: Json, send: Callable[[Any, Any], Awaitable[Any]]) -> None:
        """`send` makes the call, given an LLM and messages. An edit may have replaced either."""
        super().__init__()
        self.llm, self.messages, self.options = llm, messages, options
        self.at_any_path = getattr(llm, "is_litellm", type(llm).__module__ == "crewai.llm")
        self.checks_reply = bool(options.get("response_model")) and not options.get("available_functions")
        self._own_llm, self._send = llm, send
        # An LLM that passes its call on to another shares its turn with that one.
        self._outer = outer if isinstance(outer := active.get(), LlmCall) else None
        self._rate_limits: list[Any] = self._outer._rate_limits if self._outer else [*filter(None, [_rate_limit.get()])]
        _rate_limit.set(None)
        llms.hide_credentials(llm)
        agent = options.get("from_agent") or here().agent
        self._info: SpanInfo = {"agent": one_line(getattr(agent, "role", "")) or None, "forced": here().forced}
        if (alone := standalone_agent.get()) and alone["role"] == self._info["agent"]:
            self._info["facts"] = {"agent": alone}
        if overrides.format_1:
            self._info["format_1"] = models_format_1.identity(llm, messages, options)

    async def invoke(self) -> Any:
        events = _open_events()
        opened = events and events.get()
        try:
            return await self._send(self.llm, self.messages)
        except BaseException as error:
            if events and not isinstance(error, Exception):
                events.set(opened)  # an abandoned call has sent a start event with no end, which CrewAI would warn of
            raise

    def name_of(self, asked: ModelHttpRequest | None = None) -> str:
        return llms.model_name(self.llm)

    def span_info(self) -> SpanInfo:
        info = self._info.copy()
        self._info.pop("format_1", None)  # in format 1, a whole call was one span
        if self._outer:
            self._outer.has_span = True
        return info

    def before_sending(self, span: spans.OpenSpan) -> None:
        llms.require_key(self.llm)
        if self._rate_limits:
            self._rate_limits.pop()(span)

    def take_edit(self, before: Json, after: Json) -> bool:
        if after["model"] != before["model"]:
            is_own = after["model"] == llms.model_name(self._own_llm)
            self.llm = self._own_llm if is_own else llms.another_model(after["model"], self._own_llm)
        if after["messages"] != before["messages"]:
            originals = (
                [{"role": "user", "content": self.messages}] if isinstance(self.messages, str) else self.messages
            )
            edited = with_edit(chat.listed(originals), before["messages"], after["messages"])
            if isinstance(self.messages, list):
                self.messages[:] = edited  # it is the agent's own list, so the edit stays for the calls that follow
            else:
                self.messages = edited
        return True

    def stand_in(self, result: Json) -> Callable[[], Any]:
        return functools.partial(self.reply_from, result)

    def reply_from(self, result: Json) -> Any:
        """What the call would have returned, for a result that has no raw response."""
        llm, options, native = self._own_llm, self.options, result.get("native") or {}
        for report in native.get("tracked", []) if hasattr(llm, "_token_usage") else []:
            llm._track_token_usage_internal(report)
        models_format_1.log_usage_again(native, options.get("callbacks"))
        schema = options.get("response_model") or getattr(llm, "response_format", None)
        reply = chat.rebuilt_reply(result, schema, has_tools=bool(options.get("tools")))
        if isinstance(reply, str) and getattr(llm, "stream", False) and hasattr(llm, "_emit_stream_chunk_event"):
            # A program that reads the stream gets the reply as one chunk.
            llm._emit_stream_chunk_event(
                reply, from_task=options.get("from_task"), from_agent=options.get("from_agent")
            )
        return reply


def put_off_rate_limit(original: Original, controller: Any) -> bool:
    def wait_for_turn(span: spans.OpenSpan) -> None:
        if controller._current_rpm >= controller.max_rpm:
            span.note("waiting for max_rpm")
        original(controller)

    if controller.max_rpm is not None:
        _rate_limit.set(wait_for_turn)
    return True


@functools.cache
def _open_events() -> Any:
    return find("crewai.events.event_context:_event_id_stack")
