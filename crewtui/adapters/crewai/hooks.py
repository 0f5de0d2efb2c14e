"""What surrounds a task's answer: conditions, guardrails, callbacks and the output file."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from ...capture import boundary, spans
from ...capture.fingerprint import fingerprint, name_of, where
from ...capture.fingerprint_format_1 import old_fingerprint
from ...capture.overrides import overrides
from ...capture.patching import Original
from ...wire.names import one_line
from ...wire.payloads import ConditionRequest
from ...wire.protocol import Json, SpanInfo
from .scope import as_data, here

_STEP_FIELDS = ("thought", "tool", "tool_input", "result", "output")
# The function that stands in for a callback, by the identity of either.
_stand_ins: WeakValueDictionary[tuple[int, int], Any] = WeakValueDictionary()


def holds(task: Any, previous_name: str, previous: Any) -> bool:
    request: ConditionRequest = {"task": previous_name, "output": previous.raw}
    span = spans.OpenSpan("condition", name_of(task.condition), request, where=where(task.condition))
    return bool(span.run(lambda _request: bool(task.should_execute(previous))))


def judge(original: Original, output: Any, guardrail: Any, *args: Any, **kwargs: Any) -> Any:
    from crewai.utilities.guardrail import GuardrailResult

    verdicts = []

    def work(_request: Json) -> Json:
        verdicts.append(verdict := original(output, guardrail, *args, **kwargs))
        value = verdict.result if verdict.success else verdict.error
        return {"passed": bool(verdict.success), "value": _as_text(getattr(value, "raw", value))}

    def adopt(result: Json) -> Json:
        verdicts.append(GuardrailResult.from_tuple((result["passed"], result["value"])))
        return result

    name = one_line(getattr(guardrail, "description", None) or name_of(guardrail))
    spans.OpenSpan("guardrail", name, {"output": output.raw}, where=where(guardrail)).run(work, adopt)
    return verdicts[-1]


def save_file(original: Original, task: Any, content: Any) -> None:
    text = json.dumps(content, ensure_ascii=False, indent=2) if isinstance(content, dict) else str(content)
    name = str(task.output_file)
    path = str(Path(name).expanduser().resolve())
    spans.OpenSpan("file", name, {"path": name, "content": text}, path=path).run(
        lambda _request: original(task, content)
    )


def watch_callback(owner: Any, key: str) -> None:
    """Replace the callback with a function that runs it in a span, since CrewAI calls it from many places.

    Equal callbacks get the same replacement: CrewAI compares a task's with its crew's, so as not to call it twice.
    """
    callback = getattr(owner, key, None)
    if not callable(callback):
        return
    if (stand_in := _stand_ins.get(_identity(callback))) is None:
        stand_in = _as_span(callback)
        _stand_ins[_identity(callback)] = _stand_ins[_identity(stand_in)] = stand_in
    if stand_in is not callback:
        setattr(owner, key, stand_in)


def task_summary(output: Any) -> Json:
    structured = as_data(output.json_dict)
    structured = structured if isinstance(structured, dict) else None
    return {"raw": str(output.raw), "json_dict": structured, "agent": one_line(output.agent)}


def _identity(callback: Any) -> tuple[int, int]:
    """A bound method is a new object each time that it is looked up."""
    owner = getattr(callback, "__self__", None)
    if inspect.isbuiltin(callback):
        return id(owner), hash(callback.__name__)
    return id(owner), id(getattr(callback, "__func__", callback))


def _as_span(callback: Callable[..., Any]) -> Callable[..., Any]:
    function = getattr(callback, "__func__", callback)
    with boundary.unwatched():
        place, code = where(callback), fingerprint(function)
        old_code = old_fingerprint(function) if overrides.format_1 else None

    def announce(span_class: type[spans.OpenSpan], output: Any) -> Any:
        if hasattr(output, "json_dict"):
            summary = task_summary(output)
        else:
            summary = {key: _as_text(getattr(output, key)) for key in _STEP_FIELDS if hasattr(output, key)}
        info: SpanInfo = {"where": place, "stamps": {"code:": code}}
        if old_code:
            info["format_1"] = {"fingerprint": old_code, "volatile": list(here().flow_ids)}
        return span_class("callback", name_of(callback), {"output": summary}, **info)

    def fire(output: Any) -> Any:
        returned: list[Any] = [None]
        announce(spans.OpenSpan, output).run(lambda _request: returned.append(callback(output)))
        return returned[-1]

    async def afire(output: Any) -> None:
        async def work(_request: Json) -> None:
            await callback(output)

        await announce(spans.AsyncOpenSpan, output).run_async(work)

    return functools.wraps(callback, updated=())(afire if inspect.iscoroutinefunction(callback) else fire)


def _as_text(value: Any) -> str:
    data = as_data(value)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
