"""A library's call of a model, from the program's side, and the spans of the HTTP requests that it sends.

A span opens at the HTTP request, so it shows what really goes out, and a replay answers that request. Where we also
wrap the function that sends it (`ModelCall.run`), more is possible:

- A failed request's span stays open while the library retries, and ends with the error that the program sees.
- The function can be abandoned, by unwinding it from inside the request, and then be called again or answered for.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, NoReturn, cast

from ...wire.payloads import ModelResult
from ...wire.protocol import Json, SpanInfo
from ...wire.providers import plain_address
from .. import spans
from ..context import carried, setting
from ..environment import MissingKeyError
from ..network.bodies import Ending
from ..network.exchange import Arriving, AsyncArriving, Headers, HttpRequest, HttpResponse
from ..overrides import overrides
from ..values import catchable
from .awaiting import in_own_loop, run_blocking, run_span
from .model_request import CannotEdit, ModelHttpRequest
from .model_response import (
    ModelError,
    made_up_response,
    recorded_response,
    result_of,
    text_streamer,
    unreachable,
    why_unanswered,
)

Feed = Callable[[Headers, bytes], None]
# Reads a whole response, and feeds each chunk on. With no `Feed`, it raises `Streaming` if the response is a stream.
Fetch = Callable[[HttpRequest, Feed | None], Awaitable[HttpResponse]]
SpanClass = type[spans.OpenSpan]

# The SDKs of OpenAI and Anthropic obey these. Waiting before a retry is pointless when the failure is a recorded one.
_NO_RETRY = [("x-should-retry", "false")]
_NO_WAIT = [("retry-after-ms", "1")]

active: ContextVar[ModelCall | None] = carried("model call", None)


class _Unwind(BaseException):
    """Passes through the library's `except Exception`, up to `ModelCall.run`."""


class _Unsettled(BaseException):
    """Leaves a span's work without ending the span."""


class Streaming(BaseException):
    """Takes a response to the program while it still arrives. Its span stays open until `end` is called."""

    end: Ending

    def __init__(self, response: Arriving | AsyncArriving) -> None:
        self.response = response


@dataclass
class _Step:
    """A span that has not ended."""

    span: spans.OpenSpan
    asked: ModelHttpRequest  # the latest request that the library sent for it
    original: Json  # the span's request before any edit
    applied: Json  # the span's request as the caller's arguments now have it
    is_first: bool  # no earlier request of the call has been answered, so calling again repeats nothing
    awaits_request: bool = False  # the function is being called again, and its next request belongs here
    edit_is_in_arguments: bool = False
    attempts: int = 0
    error: Exception | None = None  # these three are of the latest attempt
    response: HttpResponse | None = None
    result: ModelResult | None = None


class ModelCall:
    """A library's call of a model.

    This base class knows nothing of its arguments, and an adapter overrides the first few methods.
    """

    at_any_path = False  # whether a request to a path that no dialect knows may be this call's
    checks_reply = False  # whether the function may reject a reply, so that its span must wait for it to return
    is_one_span = False  # whether its requests are sent inside a `model` span that is open already

    def __init__(self) -> None:
        self.is_running = False  # `run` is around the requests
        self.is_busy = False  # one of its requests is under way
        self.has_span = False
        self._has_answer = False
        self._step: _Step | None = None
        self._detour: Callable[[], Any] | None = None  # what `run` does once the function has been unwound
        self._owed: Json | None = None  # a recorded result for the next request
        self._refused: tuple[HttpRequest, HttpResponse] | None = None  # a recorded failure, for retries to get too

    def name_of(self, asked: ModelHttpRequest) -> str:
        return asked.name

    def span_info(self) -> SpanInfo:
        return {}

    def before_sending(self, span: spans.OpenSpan) -> None:
        """Called just before a live request is sent."""

    def take_edit(self, before: Json, after: Json) -> bool:
        """Put an edit into the function's arguments, and say whether that could be done."""
        return False

    def stand_in(self, result: Json) -> Callable[[], Any] | None:
        """What gives the function's return value for a result that has no raw response, if that is known."""
        return None

    async def run(self, invoke: Callable[[], Awaitable[Any]], blocking: bool) -> Any:
        """`blocking` says that the function is a plain one, so there is no event loop to wait in."""
        while True:
            returned, raised = await self._invoke(invoke)
            if self._detour is None and self._owed:  # the function failed before it sent anything
                self._detour, self._owed = self.stand_in(self._owed), None
            if self._detour is None and (step := self._step):
                is_answered = step.result and not (raised or step.error or step.awaits_request)
                ending = self._end_with_result(step) if is_answered else self._end_in_failure(step, raised)
                needs_loop = blocking and isinstance(step.span, spans.AsyncOpenSpan)
                await (in_own_loop(ending) if needs_loop else ending)
            detour, self._detour = self._detour, None
            if detour is None and raised:
                raise raised
            if detour is not _again:
                return detour() if detour else returned

    async def exchange(self, asked: ModelHttpRequest, fetch: Fetch, span_class: SpanClass) -> HttpResponse:
        if self._detour:
            raise _Unwind
        if owed := self._owed:
            self._owed = None
            return self._served(owed, asked)
        if self._refused and _is_same(self._refused[0], asked.http):
            return self._refused[1]
        self.is_busy = True
        try:
            return await self._carry_out(step := await self._step_for(asked, span_class), fetch)
        except Streaming as streaming:
            self._step, self._has_answer = None, True
            streaming.end = functools.partial(_end_stream, step, streaming.response)
            raise
        finally:
            self.is_busy = False

    async def _invoke(self, invoke: Callable[[], Awaitable[Any]]) -> tuple[Any, Exception | None]:
        self.is_running = True
        try:
            with setting(active, self):
                return await invoke(), None
        except Exception as error:
            if self._refused:
                _name_address(error, plain_address(self._refused[0].url))
            return None, error
        except BaseException:
            if self._detour is None:  # an _Unwind may arrive inside an exception group
                raise
            return None, None
        finally:
            self.is_running = False

    async def _step_for(self, asked: ModelHttpRequest, span_class: SpanClass) -> _Step:
        if step := self._step:
            if step.awaits_request or (step.error and _is_same(step.asked.http, asked.http)):
                if not step.awaits_request:
                    step.span.note(f"attempt {step.attempts} failed, trying again: {step.error}")
                step.asked, step.awaits_request = asked, False
                return step
            await self._end_with_result(step)
            if self._detour:
                raise _Unwind
        name = self.name_of(asked)
        request, address = asked.described(name)
        info = self.span_info() | {"host": asked.host, "stamps": {"address:": address}}
        with self._past_the_library():
            span = span_class("model", name, request, **info)
        self._step = _Step(span, asked, cast(Json, request), cast(Json, request), is_first=not self._has_answer)
        self.has_span = True
        return self._step

    async def _carry_out(self, step: _Step, fetch: Fetch) -> HttpResponse:
        try:
            result = await run_span(step.span, lambda _request: self._attempt(step, fetch))
        except _Unsettled:
            return _outcome_of(step)
        except Exception as error:
            self._step = None
            if error is step.error:
                return _outcome_of(step)
            if not (result := step.span.recorded.get("reply")):
                self._raise_from_call(catchable(error))
        self._step = None
        if result is step.result and step.response:
            self._has_answer = True
            return step.response
        with self._past_the_library():
            needs_another_call = self._apply_edit(step) and step.span.request["model"] != step.original["model"]
        if needs_another_call and recorded_response(result):  # only the other model's client can read the response
            self._owed = result
            self._unwind(_again)
        return self._served(result, step.asked)

    async def _attempt(self, step: _Step, fetch: Fetch) -> ModelResult:
        span, asked = step.span, step.asked
        if self._apply_edit(step) or (asked.has_expired and self.is_running and step.is_first):
            step.awaits_request = True
            self._unwind(_again)
        step.error = step.response = step.result = None
        span.observed.pop("reply", None)
        http = asked.http if step.edit_is_in_arguments else asked.edited(step.original, span.request)
        self.before_sending(span)
        step.attempts += 1
        try:
            step.response = await fetch(http, self._feed_for(step))
        except MissingKeyError:
            raise
        except Exception as error:
            step.error = error
        else:
            step.result = result_of(step.response, asked.dialect, span.request["model"])
            if not ((reason := why_unanswered(step.result)) or self.checks_reply):
                return step.result
            step.error, span.observed["reply"] = ModelError(reason) if reason else None, step.result
        if step.error is None or self.is_running:
            raise _Unsettled
        _name_address(step.error, asked.address)
        raise step.error

    def _feed_for(self, step: _Step) -> Feed | None:
        """A stream is held back while a person could still change the reply, or the library could reject it."""
        if step.span.link.watched:
            return text_streamer(step.asked.dialect, step.span.stream)
        return None if overrides.recording or (step.span.link.unattended and not self.checks_reply) else discard

    def _served(self, result: Json, asked: ModelHttpRequest) -> HttpResponse:
        if response := recorded_response(result):
            if why_unanswered(cast(ModelResult, result)):
                response = replace(response, headers=response.headers + (_NO_RETRY if self.is_running else _NO_WAIT))
                self._refused = asked.http, response
            else:
                self._has_answer = True
            return response
        if not (self._has_answer and asked.is_chat) and (stand_in := self.stand_in(result)):
            self._unwind(stand_in)
        if not asked.is_chat:
            self._raise_from_call(CannotEdit(f"a reply from {asked.address} can be typed only in OpenAI's chat format"))
        self._has_answer = True
        return made_up_response(result, asked)

    def _apply_edit(self, step: _Step) -> bool:
        """Whether the function has to be called again to send it. In the chat format the request itself is changed."""
        before, after = step.applied, step.span.request
        if after == before or not (step.is_first and self.take_edit(before, after)):
            return False
        step.applied = after
        if after["model"] != step.original["model"] or not step.asked.is_chat or step.asked.is_signed:
            step.edit_is_in_arguments = True
        return step.edit_is_in_arguments

    async def _end_in_failure(self, step: _Step, raised: Exception | None) -> None:
        """The function has given up. The debugger may have it tried again, or supply a reply."""
        errors = [raised or step.error or ModelError("the call sent no request")]
        _name_address(errors[0], step.asked.address)

        async def fail(_request: Json) -> NoReturn:
            raise errors.pop() if errors else _Unsettled

        try:
            result = await run_span(step.span, fail)
        except _Unsettled:
            with contextlib.suppress(Exception):  # it will fail again in the attempt, where the span can report it
                self._apply_edit(step)
            step.awaits_request, self._detour = True, _again
            return
        except Exception:
            self._step = None
            return
        self._step = None
        self._apply_edit(step)
        if (stand_in := self.stand_in(result)) is None:
            self._owed = result
        self._detour = stand_in or _again

    async def _end_with_result(self, step: _Step) -> None:
        """The library has accepted the reply, or has gone on to another request, as when a model rejects a setting.

        Even a failure is then a result, since a replay must take the same turn.
        """
        own = step.result or unreachable(cast(Exception, step.error))
        step.span.observed.pop("reply", None)

        async def report(_request: Json) -> ModelResult:
            return own

        self._step, self._has_answer = None, self._has_answer or not step.error
        if (result := await run_span(step.span, report)) is not own:
            self._detour = self.stand_in(result)

    def _unwind(self, detour: Callable[[], Any]) -> NoReturn:
        self._detour = detour
        raise _Unwind

    @contextlib.contextmanager
    def _past_the_library(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._raise_from_call(error)

    def _raise_from_call(self, error: Exception) -> NoReturn:
        """Raise an error, bypassing the library if possible. It would take it for a broken connection and retry."""

        def raise_it() -> NoReturn:
            raise error

        if self.is_running:
            self._unwind(raise_it)
        raise_it()


def _end_stream(step: _Step, response: Arriving | AsyncArriving, body: bytes | Exception | None) -> None:
    """It runs in a thread of its own. The program learns of a failure from the stream itself."""

    async def report(_request: Json) -> ModelResult:
        if body is None:
            step.span.observed["unservable"] = True
        if not isinstance(body, bytes):
            raise body or ModelError("the program did not wait for the end of the reply")
        whole = HttpResponse(response.status, response.headers, body)
        result = result_of(whole, step.asked.dialect, step.span.request["model"])
        if reason := why_unanswered(result):
            step.span.observed["reply"] = result
            _name_address(error := ModelError(reason), step.asked.address)
            raise error
        return result

    ending = run_span(step.span, report)
    with contextlib.suppress(Exception):
        run_blocking(in_own_loop(ending) if isinstance(step.span, spans.AsyncOpenSpan) else ending)


def discard(_headers: Headers, _chunk: bytes) -> None:
    pass


def _again() -> None:
    """A detour that does nothing, so the function is simply called again."""


def _is_same(one: HttpRequest, other: HttpRequest) -> bool:
    return (one.url, one.body) == (other.url, other.body)


def _outcome_of(step: _Step) -> HttpResponse:
    """The library gets a failure just as it happened."""
    if step.response:
        return step.response
    raise cast(Exception, step.error)


def _name_address(error: Exception, address: str) -> None:
    """The debugger adds it to the message. What the program reads of the error stays as it is."""
    with contextlib.suppress(AttributeError):
        error.crewtui_address = address  # type: ignore[attr-defined]
