"""Tool calls as spans, whether a model made them natively or as text, or the program made them itself."""

from __future__ import annotations

import ast
import contextlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ...capture import spans, values
from ...capture.patching import Original
from ...wire.protocol import Json
from .cache import finished_call
from .dispatch import arrive
from .scope import as_data, directly_in, here
from .tool_info import defined_tool, is_delegation, tool_info

_CREWAI_ADDS = "security_context"  # an argument that holds new ids in each run
_REJECTION = re.compile(r"arguments validation failed", re.IGNORECASE)


class ToolFailed(Exception):
    """The tool returned CrewAI's ToolFailure."""


class Served(str):
    """A result that is in its final form already, so it must not be formatted again."""


class ToolCall:
    """`send` runs the tool on some arguments. `count` notes a use of it, for `max_usage_count`."""

    def __init__(self, tool: Any, arguments: Any, send: Callable[[Any], Any], count: Callable[[], object]) -> None:
        self._tool, self._arguments, self._send, self._count = tool, arguments, send, count
        shown = as_data(arguments)
        self._shown = {key: shown[key] for key in shown if key != _CREWAI_ADDS} if isinstance(shown, dict) else shown
        self._live: tuple[str | None, Any] = (None, None)  # a result, and the value that it stands for
        self._counted = False  # CrewAI counts a live call itself

    def run(self, cached: Any = None) -> Any:
        span = self._open(spans.OpenSpan, cached is not None)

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
        span = self._open(spans.AsyncOpenSpan, cached is not None)

        async def work(_request: Json) -> str:
            return self._text(await self._perform(span) if cached is None or span.edited else cached)

        try:
            return self._value(await span.run_async(work))
        except Exception as error:
            return self._failure(error)
        finally:
            if cached is None and not self._counted:
                self._count()

    def _open(self, span_class: type[spans.OpenSpan], cached: bool) -> Any:
        info: Any = self._info() | {"cached": cached, "retry": arrive()}
        span = span_class("tool", self._tool.name, {"arguments": self._shown}, **info)
        span.observes = True
        return span

    def _info(self) -> Json:
        return tool_info(self._tool)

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
            self._counted = True  # it was no use of the tool
        raise error


class OwnCall(ToolCall):
    """The program's own call. It gets a value, not a text, and must get the same one in a replay.

    A value that no recording can hold gets a second span, which is always in doubt. So the debugger's rules say whether
    the tool runs again. Where the value is at hand, that span is a cache hit.
    """

    _lost = False

    def run(self, cached: Any = None) -> Any:
        value = super().run(cached)
        return super().run(self._live[1]) if self._lost else value

    async def arun(self, cached: Any = None) -> Any:
        value = await super().arun(cached)
        return await super().arun(self._live[1]) if self._lost else value

    def _info(self) -> Json:
        return super()._info() | ({"unservable": True} if self._lost else {})

    def _written(self, value: Any) -> str:
        return super()._written(value) if type(value).__name__ == "ToolFailure" else values.written(value)

    def _value(self, text: str) -> Any:
        is_live = text is self._live[0]
        try:
            value = values.read(text)
        except values.Lost as lost:
            if not (is_live or self._lost):
                print(f"crewtui: {self._tool.name} gave a {lost}, which a recording can't hold.", file=sys.stderr)
            value, self._lost = text.partition("> ")[2], True
        self._counted = self._counted or self._lost  # by the second span, if the tool runs
        return self._live[1] if is_live else value

    def _failure(self, error: Exception) -> Any:
        return super()._failure(values.catchable(error))


def run(original: Original, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    if _has_no_span(tool):
        with _noting_rejection():
            return original(tool, *args, **kwargs)
    return _run_call(original, tool, args, kwargs).run()


async def arun(original: Original, tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    if _has_no_span(tool):
        with _noting_rejection():
            return await original(tool, *args, **kwargs)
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


def _run_call(original: Original, tool: Any, args: tuple[Any, ...], kwargs: Json) -> ToolCall:
    def send(arguments: Json) -> Any:
        positional = arguments.get("*", ()) if args else ()
        return original(tool, *positional, **{key: value for key, value in arguments.items() if key != "*"})

    def count() -> None:
        tool.current_usage_count += 1

    return _call_class()(tool, ({"*": args} if args else {}) | kwargs, send, count)


def _invoke_call(original: Original, tool: Any, given: Any, args: tuple[Any, ...], kwargs: Json) -> ToolCall:
    return _call_class()(tool, given, lambda sent: original(tool, sent, *args, **kwargs), tool._increment_usage_count)


def _call_class() -> type[ToolCall]:
    """Not every version's calls come through a dispatch, so the caller's module is asked as well."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(sys._getframe()))
    caller = next((name for name in modules if name.rpartition(".")[0] != __package__), "")
    return ToolCall if here().dispatch or caller.startswith("crewai.") else OwnCall


def _has_no_span(tool: Any) -> bool:
    """A delegation has its own, and a tool that calls another is recorded whole."""
    dispatch = here().dispatch
    return is_delegation(tool) or (directly_in("tool") and not (dispatch and not dispatch.arrived))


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
    """The value behind a recorded text, as near as it can be had: a cache_function or a hook may look inside."""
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
