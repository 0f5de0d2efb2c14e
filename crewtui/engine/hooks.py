"""Calling the user's functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

from ..capture import boundary, scopes, spans
from ..capture.fingerprint import fingerprint, name_of, where
from ..capture.fingerprint_format_1 import old_fingerprint
from ..capture.overrides import overrides
from ..wire.protocol import Json

_code_infos = scopes.per_run(dict[int, tuple[object, Json]])


def call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Call a plain or an async function."""
    result = function(*args, **kwargs)
    if not inspect.isawaitable(result):
        return result
    import asyncio

    async def outcome() -> Any:
        return await result

    # A thread of its own, since the caller of `kickoff` may be running an event loop in this one.
    return spans.in_thread(lambda: asyncio.run(outcome())).result()


def code_info(function: object) -> Json:
    """The `info` of a span that runs this code. It is taken once, while the files still match the running code."""
    if not spans.attached():
        return {}
    if id(function) not in _code_infos():
        with boundary.unwatched():
            info: Json = {"stamps": {"code:": fingerprint(function)}, "where": where(function)}
            if overrides.format_1:
                info["format_1"] = {"fingerprint": old_fingerprint(function)}
        _code_infos()[id(function)] = function, info
    return _code_infos()[id(function)][1]


def fire(callback: Callable[..., Any], argument: object, summary: Json) -> None:
    """Run a task or step callback as a span. `summary` is its argument as data."""

    def work(_request: Json) -> None:
        call(callback, argument)

    spans.OpenSpan("callback", name_of(callback), {"output": summary}, **code_info(callback)).run(work)
