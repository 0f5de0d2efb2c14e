"""Tool calls as spans, whether a model made them natively or as text, or the program made them itself."""

from __future__ import annotations

import ast
import contextlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ...capture import boundary, spans, values
from ...capture.overrides import overrides
from ...capture.patching import Original
from ...capture.tool_watch import AsyncToolSpan, ToolSpan
from ...wire.protocol import Json
from .cache import finished_call
from .dispatch import arrive
from .scope import as_data, directly_in, here, within
from .tool_info import defined_tool, is_delegation, stamps_of_call, tool_info

_CREWAI_ADDS = "security_context"  # an argument that holds new ids in each run
_REJECTION = re.compile(r"arguments validation failed", re.IGNORECASE)


class ToolFailed(Exception):
    """The tool returned CrewAI's ToolFailure."""


class Served(str):
    """A recorded result. It was formatted for the model when it was recorded, and must not be formatted again."""


class CrewAIToolCall:
    """`send` runs the tool on some arguments. `count` notes a use of it, for `max_usage_count`."""

    def __init__(self, tool: Any, arguments: Any, send: Callable[[Any], Any], count: Callable[[], object]) -> None:
        self._tool, self._arguments, self._send, self._count = tool, arguments, send, count
        shown = as_data(arguments)
        self._shown = {key: shown[key] for key in shown if key != _CREWAI_ADDS} if isinstance(shown, dict) else shown
        self._live: tuple[str | None, Any] = (None, None)  # the live result as text, and as the tool returned it
        self._counted = False  # CrewAI counts a live call itself

    def run(self, cached: Any = None) -> Any:
        span = self._open(ToolSpan, cached is not None)

        def work(_request: Json) -> str:
            return self._text(self._perform(span) if cached is None or span.edited else cached)

        try:
            return self._value(span.run(work))
        except Exception as error:
            return self._failure(error)
        finally:
            finished_call.set(self.run)
            if cached is None and not self._counted:
                self._count()

    async def arun(self, cached: Any = None) -> Any:
        span = self._open(AsyncToolSpan, cached is not None)

        async def work(_request: Json) -> str:
            return self._text(await self._perform(span) if cached is None or span.edited else cached)

        try:
            return self._value(await span.run_async(work))
        except Exception as error:
            return self._failure(error)
        finally:
            if cached is None and not self._counted:
                self._count()

    def _open(self, span_class: type[ToolSpan], cached: bool) -> Any:
        known = tool_info(self._tool)
        info: Any = known.info | self._more_info() | {"cached": cached, "retry": arrive()}
        info["stamps"] = info["stamps"] | stamps_of_call(self._tool, self._shown)
        if overrides.format_1:
            info["format_1"] = info["format_1"] | {"name": self._tool.name, "volatile": list(here().flow_ids)}
        self._span = span_class(known.name, {"arguments": self._shown}, known.watched, **info)
        return self._span

    def _more_info(self) -> Json:
        return {}

    def _written(self, value: Any) -> str:
        return str(getattr(self._tool, "format_output_for_agent", str)(value))

    def _perform(self, span: spans.OpenSpan) -> Any:
        self._counted = True
        return self._send(span.request["arguments"] if span.edited else self._arguments)

    def _text(self, value: Any) -> str:
        text = self._written(value)
        self._live = text, value
        if type(value).__name__ == "ToolFailure":
            raise ToolFailed(text)
        return text

    def _value(self, text: str) -> Any:
        return self._live[1] if text is self._live[0] else _restored(self._tool, text)

    def _failure(self, error: Exception) -> Any:
        """A recorded error has its name and module, but not its class."""
        if (type(error).__module__, type(error).__name__) == (__name__, ToolFailed.__name__):
            from crewai.tools.tool_failure import ToolFailure

            return self._live[1] if isinstance(error, ToolFailed) else ToolFailure(message=str(error))
        if _REJECTION.search(str(error)):
            self._counted = True  # CrewAI doesn't count a call whose arguments it rejects
        raise error


class OwnCall(CrewAIToolCall):
    """The program's own call. It gets a value, not a text, and must get the same one in a replay.

    If no recording can hold the value, a replay runs the tool again with its requests served. Where that would not be
    safe, the call gets a second span that can't be served, so the debugger's rules say whether the tool runs.
    """

    _lost = False

    def run(self, cached: Any = None) -> Any:
        value = super().run(cached)
        return super().run() if self._lost else value

    async def arun(self, cached: Any = None) -> Any:
        value = await super().arun(cached)
        return await super().arun() if self._lost else value

    def _more_info(self) -> Json:
        return {"unservable": True} if self._lost else {}

    def _written(self, value: Any) -> str:
        if type(value).__name__ == "ToolFailure":
            return super()._written(value)
        text = values.written(value)
        if values.is_lost(text) and not self._span.is_opaque:
            self._span.observed["changed_objects"] = True
        return text

    def _value(self, text: str) -> Any:
        if text is self._live[0] or (self._live[0] is not None and values.is_lost(text)):
            return self._live[1]
        try:
            return values.read(text)
        except values.Lost as lost:
            if not self._lost:
                print(f"crewtui: {self._tool.name} gave a {lost}, which a recording can't hold.", file=sys.stderr)
            self._lost = self._counted = True  # the second span counts the use, if the tool runs
            return text.partition("> ")[2]

    def _failure(self, error: Exception) -> Any:
        return super()._failure(values.catchable(error))


def run(original: Original, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    if _has_no_span(tool):
        with _noting_rejection():
            return original(tool, *args, **kwargs)
    with _as_own_call_inside_a_tool():
        return _run_call(original, tool, args, kwargs).run()


async def arun(original: Original, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    if _has_no_span(tool):
        with _noting_rejection():
            return await original(tool, *args, **kwargs)
    with _as_own_call_inside_a_tool():
        return await _run_call(original, tool, args, kwargs).arun()


def invoke(original: Original, tool: Any, /, input: Any, *args: Any, **kwargs: Any) -> Any:
    if _has_no_span(tool) or _will_reject(tool, input):
        with _noting_rejection():
            return original(tool, input, *args, **kwargs)
    return _invoke_call(original, tool, input, args, kwargs).run()


async def ainvoke(original: Original, tool: Any, /, input: Any, *args: Any, **kwargs: Any) -> Any:
    if _has_no_span(tool) or _will_reject(tool, input):
        with _noting_rejection():
            return await original(tool, input, *args, **kwargs)
    return await _invoke_call(original, tool, input, args, kwargs).arun()


def format_output(original: Original, tool: Any, raw_result: Any) -> Any:
    return str(raw_result) if isinstance(raw_result, Served) else original(tool, raw_result)


def _run_call(original: Original, tool: Any, args: tuple[Any, ...], kwargs: Json) -> CrewAIToolCall:
    def send(arguments: Json) -> Any:
        positional = arguments.get("*", ()) if args else ()
        return original(tool, *positional, **{key: value for key, value in arguments.items() if key != "*"})

    def count() -> None:
        if hasattr(tool, "current_usage_count"):
            tool.current_usage_count += 1

    return _call_class()(tool, ({"*": args} if args else {}) | kwargs, send, count)


def _invoke_call(original: Original, tool: Any, given: Any, args: tuple[Any, ...], kwargs: Json) -> CrewAIToolCall:
    count = getattr(tool, "_increment_usage_count", lambda: None)  # without it, CrewAI counts outside `invoke`
    return _call_class()(tool, given, lambda sent: original(tool, sent, *args, **kwargs), count)


def _call_class() -> type[CrewAIToolCall]:
    """In some versions a model's call comes by a way that `dispatch` doesn't wrap, so look at the caller too."""
    caller = next((str(frame.f_globals.get("__name__")) for frame in boundary.callers()), "")
    return CrewAIToolCall if here().dispatch or caller.startswith("crewai.") else OwnCall


def _has_no_span(tool: Any) -> bool:
    """A delegation has a span of its own kind. A tool that another tool calls is recorded as part of that one.

    A search tool keeps its span even there, or its POST would make the tool around it count as a write.
    """
    if is_delegation(tool) or not _is_inside_a_tool():
        return is_delegation(tool)
    known, around = tool_info(tool), spans.current.get()
    return not (known.watched.is_library and known.info["effect"] == "reads" and around and around.name != known.name)


def _is_inside_a_tool() -> bool:
    dispatch = here().dispatch
    return directly_in("tool") and not (dispatch and not dispatch.arrived)


def _as_own_call_inside_a_tool() -> AbstractContextManager[None]:
    return within(dispatch=None) if _is_inside_a_tool() else contextlib.nullcontext()


def _will_reject(tool: Any, arguments: Any) -> bool:
    """CrewAI tries arguments that don't fit six times over. The dispatch reports that as one failed call."""
    if here().dispatch:
        try:
            tool._parse_args(arguments)
        except ValueError:
            return True
    return False


@contextmanager
def _noting_rejection() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if (dispatch := here().dispatch) and _REJECTION.search(str(error)):
            dispatch.rejected = True
        raise


def _restored(tool: Any, text: str) -> Any:
    """Rebuild the value that a recorded text came from, where possible. A cache_function or a hook may look at it."""
    tool = defined_tool(tool)
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if schema := getattr(tool, "result_schema", None):
            value = schema.model_validate_json(text)
        else:
            value = Served(text) if _return_type(tool) in (str, "str") else ast.literal_eval(text)
        if getattr(tool, "format_output_for_agent", str)(value) == text:
            return value
    return Served(text) if hasattr(tool, "format_output_for_agent") else text


def _return_type(tool: Any) -> Any:
    code = getattr(tool, "func", None) or tool._run
    return getattr(inspect.unwrap(code), "__annotations__", {}).get("return")
