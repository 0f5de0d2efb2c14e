"""urllib3, and so requests and botocore."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any

from .. import boundary
from ..patching import Original, wrap_method
from . import http_bytes, http_calls
from .exchange import Arriving, HttpRequest
from .request_span import in_program


def patch(connectionpool: Any) -> None:
    signature = inspect.signature(connectionpool.HTTPConnectionPool.urlopen)

    def urlopen(original: Original, pool: Any, *args: Any, **kwargs: Any) -> Any:
        if not in_program():
            return original(pool, *args, **kwargs)
        options = dict(zip(list(signature.parameters)[1:], args, strict=False), **kwargs)
        return _open(original, pool, options)

    wrap_method(connectionpool.HTTPConnectionPool, "urlopen", urlopen)


def _open(original: Original, pool: Any, options: dict[str, Any]) -> Any:
    method, path, given = options["method"], options["url"], options.get("headers")
    origin = http_bytes.origin(pool.scheme, pool.host, pool.port) if path.startswith("/") else ""
    headers = [(_text(key), _text(value)) for key, value in (pool.headers if given is None else given).items()]
    if not http_calls.is_recordable(headers):
        http_calls.let_through(method, origin + path, headers)
        with boundary.unwatched():
            return original(pool, **options)
    urllib3, retries = sys.modules["urllib3"], [None]

    def send(request: HttpRequest) -> Arriving:
        changes = {
            "url": request.url.removeprefix(origin),
            "body": None if options.get("body") is None else request.body,
            "headers": given if request.headers == headers else dict(request.headers),
            "body_pos": None,
        }
        live = original(
            pool, **options | changes | {"preload_content": False, "decode_content": False, "release_conn": False}
        )
        retries[0] = live.retries

        def close() -> None:
            live.close()
            live.release_conn()

        return Arriving(live.status, list(live.headers.iteritems()), _chunks(live), live.reason or "", close)

    request = HttpRequest(method, origin + path, headers, b"".join(http_bytes.blocks(options.get("body"))))
    try:
        response = http_calls.respond(request, send)
    except urllib3.exceptions.MaxRetryError as error:
        _give_reason(error, urllib3.exceptions)
        raise
    inner = http_bytes.parsed(response, method, sys.modules["http.client"].HTTPResponse)
    passed_on = ("preload_content", "decode_content", "enforce_content_length")
    return urllib3.HTTPResponse(
        body=inner,
        headers=response.headers,
        status=response.status,
        version=inner.version,
        reason=response.reason,
        original_response=inner,
        retries=retries[0],
        request_method=method,
        request_url=options.get("request_url", path),
        **{name: options[name] for name in passed_on if name in options},
    )


def _chunks(live: Any) -> Iterator[bytes]:
    if hasattr(live, "read1"):  # `stream` waits for a full chunk, unless the server frames its own
        yield from iter(lambda: live.read1(http_bytes.CHUNK_SIZE, decode_content=False), b"")
    else:
        yield from live.stream(http_bytes.CHUNK_SIZE, decode_content=False)
    live.release_conn()


def _give_reason(error: Any, exceptions: Any) -> None:
    """requests picks its own error by the `reason`, which a recorded one has only in its message."""
    if not hasattr(error, "reason"):
        named = re.search(r"Caused by (\w+)", str(error))
        cause: Any = getattr(exceptions, named[1] if named else "", exceptions.HTTPError)
        error.reason = cause.__new__(cause, str(error))


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
