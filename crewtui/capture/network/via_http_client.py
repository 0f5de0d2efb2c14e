"""http.client, and so urllib, xmlrpc and httplib2. What a connection sends is held back until the request is whole."""

from __future__ import annotations

import sys
from typing import Any

from .. import boundary
from ..overrides import overrides
from ..patching import Original, wrap, wrap_method
from . import http_bytes, http_calls
from .exchange import Arriving, HttpRequest
from .request_span import in_program

_OUTGOING, _ANSWER = "_crewtui_outgoing", "_crewtui_answer"


def patch(client: Any) -> None:
    wrap_method(client.HTTPConnection, "putrequest", _begin)
    wrap_method(client.HTTPConnection, "send", _send)
    wrap_method(client.HTTPConnection, "getresponse", _get_response)
    wrap("http.client:HTTPConnection.connect", _connect, subclasses=True)


def _connect(original: Original, connection: Any, *args: Any, **kwargs: Any) -> None:
    """A connection sends nothing by itself, and opens again when a live request needs it."""
    if not boundary.watching():
        original(connection, *args, **kwargs)
    elif not overrides.offline:
        try:
            with boundary.unwatched():
                original(connection, *args, **kwargs)
        except OSError:
            if not overrides.replay:
                raise


def _begin(original: Original, connection: Any, *args: Any, **kwargs: Any) -> None:
    original(connection, *args, **kwargs)
    vars(connection)[_OUTGOING] = http_bytes.Outgoing() if in_program() else None


def _send(original: Original, connection: Any, data: Any) -> None:
    if (outgoing := vars(connection).get(_OUTGOING)) is None:
        original(connection, data)
        return
    is_whole = outgoing.add(b"".join(http_bytes.blocks(data)))
    if not http_calls.is_recordable(outgoing.headers):
        vars(connection)[_OUTGOING] = None
        http_calls.let_through(outgoing.method, outgoing.url(_origin(connection)), outgoing.headers)
        with boundary.unwatched():
            original(connection, outgoing.data)
    elif is_whole:
        vars(connection)[_OUTGOING] = None
        _exchange(connection, outgoing)


def _exchange(connection: Any, outgoing: http_bytes.Outgoing) -> None:
    client, was_sent = sys.modules["http.client"], False

    def send(request: HttpRequest) -> Arriving:
        nonlocal was_sent
        connection.send(outgoing.rewritten(request))
        was_sent, connection._HTTPConnection__state = True, client._CS_REQ_SENT
        live = client.HTTPConnection.getresponse(connection)
        chunks = iter(lambda: live.read1(http_bytes.CHUNK_SIZE) or live.read(), b"")
        return Arriving(live.status, live.getheaders(), chunks, live.reason, live.close)

    answer: Any
    try:
        response = http_calls.respond(outgoing.request(_origin(connection)), send)
        answer = http_bytes.parsed(response, outgoing.method, connection.response_class)
    except Exception as error:
        # urllib wraps the errors of sending, and not those of waiting, so each must come from the right method.
        is_served = hasattr(error, "crewtui_error")
        if not (was_sent or (is_served and isinstance(error, (client.HTTPException, TimeoutError)))):
            raise
        answer = error
    vars(connection)[_ANSWER] = answer


def _get_response(original: Original, connection: Any) -> Any:
    if (answer := vars(connection).pop(_ANSWER, None)) is None:
        return original(connection)
    connection._HTTPConnection__state = sys.modules["http.client"]._CS_IDLE
    if isinstance(answer, Exception):
        raise answer
    connection._HTTPConnection__response = None if answer.will_close else answer
    return answer


def _origin(connection: Any) -> str:
    scheme = "https" if connection.default_port == 443 else "http"
    if connection._tunnel_host:
        return http_bytes.origin(scheme, connection._tunnel_host, connection._tunnel_port)
    return http_bytes.origin(scheme, connection.host, connection.port)
