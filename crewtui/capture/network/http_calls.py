"""What becomes of an HTTP request, whichever client makes it: it is served, dropped, or sent and recorded."""

from __future__ import annotations

import functools

from .. import boundary
from ..overrides import overrides
from . import bodies, credentials, issued_tokens, models, sign_ins
from .compression import decoded
from .exchange import Arriving, AsyncArriving, AsyncSend, Headers, HttpRequest, Send, as_async, header, whole
from .http_records import Described, has_failed, success
from .purposes import is_sign_in, purpose_of
from .request_span import RequestSpan, is_rerun, not_made, off_loop

_LARGEST_UPLOAD = 64 * 1024 * 1024  # a larger one is not held in memory


def respond(request: HttpRequest, send: Send) -> Arriving:
    def really_send(request: HttpRequest) -> Arriving:
        with boundary.unwatched():
            return send(issued_tokens.ready_to_send(request))

    if models.calls.is_model_call(request):
        credentials.separate(request, in_body=False)
        return models.calls.exchange(request, lambda request: decoded(really_send(request)))
    route = _Route(request)
    if route.answer:
        return route.answer
    if route.call and not route.call.begin().is_live:
        return route.described.restored(route.call.served())
    if route.call is None:
        response = really_send(request)
    else:
        with route.call.working():
            response = really_send(request)
    with boundary.unwatched():
        return bodies.recorded(response, functools.partial(route.end, response)) if route.is_recorded else response


async def arespond(request: HttpRequest, send: AsyncSend) -> AsyncArriving:
    async def really_send(request: HttpRequest) -> AsyncArriving:
        with boundary.unwatched():
            prepare = functools.partial(issued_tokens.ready_to_send, request)
            return await send(await off_loop(prepare) if issued_tokens.awaited_in(request) else prepare())

    async def send_to_model(request: HttpRequest) -> AsyncArriving:
        return decoded(await really_send(request))

    if models.calls.is_model_call(request):
        credentials.separate(request, in_body=False)
        return await models.calls.aexchange(request, send_to_model)
    route = _Route(request)
    if route.answer:
        return as_async(route.answer)
    if route.call is None:
        response = await really_send(request)
    elif (await route.call.abegin()).is_live:
        async with route.call.aworking():
            response = await really_send(request)
    else:
        return as_async(route.described.restored(await off_loop(route.call.served)))
    with boundary.unwatched():
        return (
            await bodies.arecorded(response, functools.partial(route.end, response)) if route.is_recorded else response
        )


def is_recordable(headers: Headers) -> bool:
    """A websocket isn't, nor is a huge upload. Those go through `let_through`."""
    length = header(headers, "content-length")
    return not header(headers, "upgrade") and not (length.isdecimal() and int(length) > _LARGEST_UPLOAD)


def let_through(method: str, url: str, headers: Headers) -> None:
    """Report a request that the caller then sends untouched."""
    described = Described(HttpRequest(method, url, headers, b""), repeatable=False)
    if not boundary.watching():
        return
    call = described.call(reads=False, unservable=True).begin()
    if not call.is_live:
        call.served()
        raise not_made(described.target)
    call.finish_unstored("let through")


class _Route:
    """A request has an `answer` at once, or a `call` that the debugger decides on, or neither and is just sent."""

    def __init__(self, request: HttpRequest) -> None:
        self.answer: Arriving | None = None
        self.call: RequestSpan | None = None
        # Working out the purpose takes two walks of the stack, and in a first run it matters only where we watch.
        needs_purpose = boundary.watching() or is_rerun() or is_sign_in(request)
        purpose = purpose_of(request) if needs_purpose else None
        self._is_sign_in = purpose == "sign-in"
        if not (self._is_sign_in or boundary.watching()):
            credentials.separate(request, in_body=False)
        else:
            self.described = Described(request, repeatable=purpose != "writes")
        if purpose == "sign-in":
            self.answer = sign_ins.stand_in(self.described)
        elif purpose == "telemetry":
            self.answer = success() if is_rerun() else None
        elif purpose == "housekeeping":
            self.answer = whole(404, [], b"") if overrides.offline else None
        elif purpose == "handshake" and overrides.replay and not overrides.offline:
            pass  # a live call to the MCP server will need a live session
        elif boundary.watching():
            self.call = self.described.call(reads=purpose != "writes")
        self.is_recorded = bool(self.call or self._is_sign_in)

    def end(self, response: Arriving | AsyncArriving, body: bytes | Exception | None) -> None:
        if self.call is None:
            if isinstance(body, bytes):
                sign_ins.note(self.described, response, body)
        elif isinstance(body, Exception):
            self.call.fail(body)
        elif body is not None and (result := self.described.stored(response, body)):
            self.call.finish(result, has_failed(response.status))
        else:
            self.call.finish_unstored(str(response.status))
