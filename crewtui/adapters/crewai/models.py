"""Model calls as spans. The LLM object is wrapped rather than HTTP, so every provider and custom class is covered."""

from __future__ import annotations

import contextvars
import copy
import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

from ...capture import spans
from ...capture.patching import Original
from ...wire.names import one_line
from ...wire.payloads import ModelRequest
from ...wire.protocol import Json
from . import chat, llms, usage
from .scope import as_data, directly_in, here, within

_OPTIONS = ("tools", "callbacks", "available_functions", "from_task", "from_agent", "response_model")
INJECTED_DATE = re.compile(r"\n\nCurrent Date: [^\n]+")
_PARKED_RESULT = re.compile(r"tool-result-[\w-]{22}")  # CrewAI files a long result under a new id in each run

# The max_rpm check that CrewAI asked for, which is made only if the next call is live.
_rate_limit: contextvars.ContextVar[Callable[[spans.OpenSpan], None] | None] = contextvars.ContextVar(
    "rpm", default=None
)


class ModelCall:
    def __init__(self, llm: Any, messages: Any, options: Json, span_class: type[spans.OpenSpan]) -> None:
        self.meter = usage.Meter()
        self._llm, self._messages, self._options = llm, messages, options
        self._originals = list(messages) if isinstance(messages, (list, tuple)) else [messages]
        self._shown = [chat.shown_message(message) for message in self._originals]
        self._name = llms.model_name(llm)
        self._live: tuple[Json | None, Any] = (None, None)  # a result, and the reply that it stands for
        self._wait_for_turn = _rate_limit.get()
        _rate_limit.set(None)
        llms.hide_credentials(llm)
        params = llms.parameters(llm)
        if schema := options.get("response_model"):
            params["response_format"] = as_data(schema)
        tools = [as_data(tool) for tool in options.get("tools") or [] if isinstance(tool, dict)]
        request = cast(ModelRequest, {"model": self._name, "messages": self._shown, "tools": tools, "params": params})
        agent = options.get("from_agent") or here().agent
        role = one_line(getattr(agent, "role", "")) or None
        volatile = _volatile(self._shown, here().agent)
        self.span: Any = span_class(
            "model", self._name, request, agent=role, forced=here().forced, format_1={"volatile": volatile}
        )

    @contextmanager
    def live(self) -> Iterator[tuple[Any, Any]]:
        """The LLM to ask, and what to send it."""
        name = self.span.request["model"]
        llm = self._llm if name == self._name else llms.another_model(name, self._llm)
        llms.require_key(llm)
        if self._wait_for_turn:
            self._wait_for_turn(self.span)
        self.meter = usage.Meter()
        usage.watch_responses(llm)
        with within(call=self):
            yield llm, self._edited_messages()

    def result_of(self, reply: Any) -> Json:
        message, native = chat.shown_reply(reply)
        if "tool_calls" in message and self.meter.remark:
            message["content"] = self.meter.remark
        native |= {"tracked": self.meter.tracked, "logged": self.meter.logged}
        result = {"message": message, **self.meter.figures(self.span.request["model"]), "native": native}
        self._live = result, reply
        return result

    def reply_from(self, result: Json) -> Any:
        self._edited_messages()
        if (run := here().task) and directly_in("task"):
            run.last_reply = str(result["message"].get("content") or "")
        if result is self._live[0]:
            return self._live[1]
        options = self._options
        usage.count_again(result.get("native") or {}, self._llm, options.get("callbacks"))
        schema = options.get("response_model") or getattr(self._llm, "response_format", None)
        reply = chat.rebuilt_reply(result, schema, has_tools=bool(options.get("tools")))
        if isinstance(reply, str) and getattr(self._llm, "stream", False):
            _stream_whole(self._llm, reply, options)
        return reply

    def _edited_messages(self) -> Any:
        """The edit is made in the agent's own list, so that it stays for the calls that follow."""
        if not self.span.edited or self.span.request["messages"] == self._shown:
            return self._messages
        edited = chat.restored_messages(self.span.request["messages"], self._originals)
        if not isinstance(self._messages, list):
            return edited
        self._messages[:] = edited
        return self._messages


def call(original: Original, llm: Any, *args: Any, **kwargs: Any) -> Any:
    if directly_in("model") or not (args or "messages" in kwargs):  # one LLM passing the call on to another
        return original(llm, *args, **kwargs)
    messages, args = (args[0], args[1:]) if args else (kwargs.pop("messages"), args)
    made = ModelCall(llm, messages, dict(zip(_OPTIONS, args, strict=False)) | kwargs, spans.OpenSpan)

    def work(_request: Json) -> Json:
        with made.live() as (asked, sent):
            method = original if asked is llm else type(asked).call
            return made.result_of(method(asked, sent, *args, **kwargs))

    return made.reply_from(made.span.run(work))


async def acall(original: Original, llm: Any, *args: Any, **kwargs: Any) -> Any:
    if directly_in("model") or not (args or "messages" in kwargs):
        return await original(llm, *args, **kwargs)
    messages, args = (args[0], args[1:]) if args else (kwargs.pop("messages"), args)
    made = ModelCall(llm, messages, dict(zip(_OPTIONS, args, strict=False)) | kwargs, spans.AsyncOpenSpan)

    async def work(_request: Json) -> Json:
        with made.live() as (asked, sent):
            method = original if asked is llm else type(asked).acall
            return made.result_of(await method(asked, sent, *args, **kwargs))

    return made.reply_from(await made.span.run_async(work))


def convert(original: Original, instructor: Any) -> Any:
    """Turning an answer into JSON: a model call that goes round `call`, on a client of its own."""
    if directly_in("model") or not hasattr(instructor.llm, "model"):
        return original(instructor)
    schema = instructor.model
    made = ModelCall(instructor.llm, instructor.content, {"response_model": schema}, spans.OpenSpan)

    def work(_request: Json) -> Json:
        with made.live() as (asked, sent):
            text = sent if isinstance(sent, str) else "\n\n".join(str(message["content"]) for message in sent)
            converter = copy.copy(instructor)
            converter.__init__(text, schema, instructor.agent, asked)  # its client belongs to one model
            reply = original(converter)
            made.meter.responses = made.meter.responses or usage.of_conversion(reply)
            return made.result_of(reply)

    reply = made.reply_from(made.span.run(work))
    return chat.parsed(schema, reply) if isinstance(reply, str) else reply


def count_tokens(original: Original, llm: Any, messages: Any, *args: Any, **kwargs: Any) -> Any:
    """Providers count tokens over HTTP, before each call. That would send a prompt unasked, and again in a replay.

    The count only decides whether to shorten a text, so an estimate does unless the text is long.
    """
    if not original.__module__.startswith("crewai.llms.providers."):
        return original(llm, messages, *args, **kwargs)
    shown = [chat.shown_message(each) for each in (messages if isinstance(messages, list) else [messages])]
    text = json.dumps([message.get("content") for message in shown], ensure_ascii=False).encode(errors="replace")
    if (estimate := len(text) // 4) < llm.get_context_window_size() // 10:
        return estimate
    arguments = {"model": llms.model_name(llm), "text": hashlib.blake2b(text, digest_size=8).hexdigest()}
    span = spans.OpenSpan("tool", "count tokens", {"arguments": arguments}, effect="pure")
    return int(span.run(lambda _request: str(original(llm, messages, *args, **kwargs))))


def put_off_rate_limit(original: Original, controller: Any) -> bool:
    def wait_for_turn(span: spans.OpenSpan) -> None:
        if controller._current_rpm >= controller.max_rpm:
            span.note("waiting for max_rpm")
        original(controller)

    if controller.max_rpm is not None:
        _rate_limit.set(wait_for_turn)
    return True


def _volatile(messages: list[Json], agent: Any) -> list[str]:
    """What CrewAI has put in the prompt that will differ in the next run, and means nothing to the answer."""
    texts = [message["content"] for message in messages if isinstance(message.get("content"), str)]
    found = list(here().flow_ids)
    if getattr(agent, "inject_date", False):
        found += [date for text in texts for date in INJECTED_DATE.findall(text)]
    if any(_PARKED_RESULT.search(text) for text in texts):
        found += _PARKED_RESULT.findall(json.dumps(messages))  # a served reply names the recording's id
    return list(dict.fromkeys(found))


def _stream_whole(llm: Any, text: str, options: Json) -> None:
    """A program that reads the stream gets a served reply as one chunk."""
    if hasattr(llm, "_emit_stream_chunk_event"):
        llm._emit_stream_chunk_event(text, from_task=options.get("from_task"), from_agent=options.get("from_agent"))
