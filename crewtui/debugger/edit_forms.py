"""Each editable part of a span as text for a person to change, and that text read back."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from ..runs.edits import which_call
from ..runs.errors import DebuggerError
from ..runs.run import Span, TaskEntry
from ..runs.span_text import as_text, message_content
from ..wire.protocol import Json

HeadedText = tuple[str, str]  # a heading and its text


@dataclass(frozen=True)
class Form:
    title: str
    hint: str
    text: str
    what: Literal["request", "result", "output", "state", "state_after"]
    read: Callable[[str], Any]  # raises DebuggerError


def request_form(span: Span) -> Form | None:
    request = span.request
    if span.kind == "task":
        sections = [(f"from {passage['task']}", passage["text"]) for passage in request["context"]]

        def context(read: list[HeadedText]) -> Json:
            return {"context": [{"task": head.removeprefix("from ") or "you", "text": text} for head, text in read]}

        return _sectioned(f"Context of {span.name}", "Change, add or delete pieces.", sections, context)
    if span.kind == "model":
        heads = [f"{number} {message['role']}" for number, message in enumerate(request["messages"], 1)]
        known = dict(zip(heads, request["messages"], strict=True))

        def messages(read: list[HeadedText]) -> Json:
            if not read:
                raise DebuggerError("a model needs at least one message.")
            return {"messages": [_message(known.get(head), head, text) for head, text in read]}

        sections = [(head, message_content(message)) for head, message in known.items()]
        return _sectioned(
            _of_call(f"Messages to {span.name}", span),
            "To add a message, start it with a line such as === user ===.",
            sections,
            messages,
        )
    if span.kind == "delegation":

        def brief(read: list[HeadedText]) -> Json:
            if any(head not in ("", "brief", "context") for head, _ in read):
                raise DebuggerError("the headings here are `brief` and `context`.")
            task = "\n".join(text for head, text in read if head != "context")
            return {"task": task, "context": "\n".join(text for head, text in read if head == "context")}

        sections = [("brief", request["task"]), ("context", request["context"])]
        return _sectioned(f"Brief for {span.name}", "This is all that the coworker is told.", sections, brief)
    if span.kind == "tool":
        text = as_text(request["arguments"])
        return Form(
            f"Arguments of {span.name}", "A JSON object.", text, "request", lambda typed: {"arguments": _object(typed)}
        )
    return None


def state_form(title: str, name: str, value: Any, after: bool) -> Form:
    """For one field of a Flow's state. With no name, it takes any fields."""
    what: Literal["state", "state_after"] = "state_after" if after else "state"
    if not name:
        return Form(title, "A JSON object with the fields to set.", "{}", what, _object)
    if isinstance(value, str):
        return Form(title, "Text.", value, what, lambda typed: {name: typed})
    return Form(title, "JSON.", as_text(value), what, lambda typed: {name: _json(typed)})


def output_form(task: TaskEntry, current: str) -> Form:
    def read(typed: str) -> str:
        if task.outline.get("structured"):
            _object(re.sub(r"^\s*```\w*|```\s*$", "", typed))
        return typed

    hint = "A JSON object." if task.outline.get("structured") else "Later tasks get this text."
    return Form(f"Output of {task.label}", hint, current, "output", read)


def result_form(span: Span, current: Any) -> Form | None:
    """`current` is None where the span has no result yet, or has failed."""
    title = f"{'Reply of' if span.kind == 'model' else 'Result of'} {span.name}"
    if span.traits.answerable and span.traits.result is str:
        return Form(title, "The agent gets this text.", current or "", "result", str)
    if span.kind == "model":
        return _reply_form(_of_call(title, span), current["message"] if current else {}, span.id)
    if span.kind == "condition":
        return Form(
            title,
            "true runs the task, false skips it.",
            json.dumps(bool(current)),
            "result",
            lambda typed: _json(typed.lower()),
        )
    if span.kind == "guardrail":
        return _verdict_form(title, span.request["output"], current)
    if span.kind == "memory" and "query" in span.request:
        return Form(title, "A JSON list of {task, text}.", as_text(current or []), "result", _json)
    return None


def _of_call(title: str, call: Span) -> str:
    """Which call it is comes first, since a narrow screen cuts the end off."""
    which, work = which_call(call), call.enclosing("task", "delegation")
    return f"{which.capitalize()}{f' in {work.label}' if work else ''} · {title}" if which else title


def _verdict_form(title: str, output: str, current: Json | None) -> Form:
    current = current or {"passed": True, "value": output}

    def read(typed: str) -> Json:
        verdict = _object(typed)
        feedback = None if current["passed"] else current["value"]
        # Letting an answer through must not put the feedback in its place.
        keeps_answer = verdict.get("passed") and verdict.get("value") in (None, feedback)
        return verdict | {"value": output} if keeps_answer else verdict

    hint = "`value` is the output to keep, or else the feedback. To accept the answer as it is, change only `passed`."
    return Form(title, hint, as_text(current), "result", read)


def _reply_form(title: str, message: Json, span_id: int) -> Form:
    calls = [call["function"] for call in message.get("tool_calls") or []]
    ids = [call.get("id") for call in message.get("tool_calls") or []]
    plain = [{"name": call["name"], "arguments": _json_or_text(call["arguments"])} for call in calls]
    text = as_text({"content": message.get("content"), "tool_calls": plain}) if calls else message_content(message)

    def read(typed: str) -> Json:
        if not (typed.lstrip().startswith("{") and '"tool_calls"' in typed):
            return {"message": {"role": "assistant", "content": typed}, "finish_reason": "stop"}
        data = _object(typed)
        listed = data.get("tool_calls")
        if not isinstance(listed, list) or not all(isinstance(call, dict) and "name" in call for call in listed):
            raise DebuggerError('`tool_calls` is a list of {"name": ..., "arguments": {...}}.')
        # The rest of the message stays, and so do call ids: both may carry a provider's signature.
        reply = {**message, "role": "assistant", "content": data.get("content"), "tool_calls": []}
        for index, call in enumerate(listed):
            function = {"name": call["name"], "arguments": json.dumps(call.get("arguments", {}))}
            call_id = ids[index] if index < len(ids) and ids[index] else f"call_{span_id}_{index}"
            reply["tool_calls"].append({"id": call_id, "type": "function", "function": function})
        if not listed:
            del reply["tool_calls"]
        return {"message": reply, "finish_reason": "tool_calls" if listed else "stop"}

    return Form(title, 'Text, or {"tool_calls": [{"name": ..., "arguments": {...}}]}.', text, "result", read)


def _sectioned(title: str, hint: str, sections: list[HeadedText], build: Callable[[list[HeadedText]], Json]) -> Form:
    rule = "==="
    while any(re.search(rf"^{rule} .* {rule}\s*$", text, re.MULTILINE) for _, text in sections):
        rule += "="  # so that no line of the text passes for a heading

    def read(typed: str) -> Json:
        lead, *parts = re.split(rf"(?:\A|\n){rule} (.*) {rule}[ \t]*(?=\n|\Z)", typed)
        found = [(head.strip(), text.removeprefix("\n")) for head, text in zip(parts[::2], parts[1::2], strict=True)]
        return build([("", lead), *found] if lead.strip() else found)

    text = "\n".join(f"{rule} {head} {rule}\n{text}" for head, text in sections)
    return Form(title, hint, text, "request", read)


def _message(original: Json | None, head: str, text: str) -> Json:
    if original:
        return original if text == message_content(original) else original | {"content": text}
    if head not in ("", "system", "user", "assistant"):
        raise DebuggerError(f"`{head}` is not one of the messages. Head a new one `system`, `user` or `assistant`.")
    return {"role": head or "user", "content": text}


def _json(typed: str) -> Any:
    try:
        return json.loads(typed)
    except json.JSONDecodeError as error:
        raise DebuggerError(
            f"not valid JSON at line {error.lineno}, column {error.colno}: {error.msg.removesuffix(' at')}."
        ) from None


def _object(typed: str) -> Json:
    if not isinstance(value := _json(typed), dict):
        raise DebuggerError("this must be a JSON object, in braces.")
    return value


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
