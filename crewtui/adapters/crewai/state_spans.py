"""Loads and saves as `state` spans. The debugger serves a load that it has a record of, and skips such a save."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from ...capture import scopes, spans
from ...capture.boundary import unwatched
from ...capture.overrides import overrides
from ...wire.protocol import Json
from ...wire.stamps import stamp
from .scope import as_data, directly_in

How = Literal["load", "save"]


def recorded(
    how: How,
    name: str,
    data: Any,
    perform: Callable[[], Any],
    write: Callable[[Any], Any] = as_data,
    read: Callable[[Any], Any] = lambda result: result,
) -> Any:
    """What `perform` returns. `write` makes JSON of that, and `read` turns it back, or gets None for a skipped save."""
    if _is_inside_a_store():
        return perform()
    live = []

    def work(_request: Json) -> Any:
        with unwatched():
            live.append(perform())
        return write(live[-1])

    result = spans.OpenSpan("state", name, {"how": how, "data": as_data(data)}).run(work)
    return live[-1] if live else read(result)


async def arecorded(how: How, name: str, data: Any, perform: Callable[[], Awaitable[Any]]) -> Any:
    if _is_inside_a_store():
        return await perform()

    async def work(_request: Json) -> Any:
        with unwatched():
            return await perform()

    return await spans.AsyncOpenSpan("state", name, {"how": how, "data": as_data(data)}).run_async(work)


def digest(data: Any) -> str:
    return stamp(json.dumps(as_data(data), sort_keys=True))


class Slots:
    """A store in which the program may load what it has saved earlier in the same run.

    Such a load depends on that save, so the save's digest is part of its request. If the save was skipped, the store
    holds something else, so the load is answered from here.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        # For each slot: its latest value, the digest of that save, and whether the store got it.
        self._saved = scopes.per_run(dict[str, tuple[Any, str, bool]])

    def save(self, slot: str, value: Any, data: Json, perform: Callable[[], Any], **conversions: Any) -> Any:
        if _is_inside_a_store():
            return perform()
        self._saved()[slot] = value, (after := digest(data)), False

        def save() -> Any:
            self._saved()[slot] = value, after, True
            return perform()

        return recorded("save", self._name, data, save, **conversions)

    def load(self, slot: str, data: Json, perform: Callable[[], Any], **conversions: Any) -> Any:
        if slot not in self._saved() or _is_inside_a_store():
            return recorded("load", self._name, data, perform, **conversions)
        value, after, is_stored = self._saved()[slot]
        read = conversions.get("read", as_data)
        request = data | {"after": after}
        return recorded("load", self._name, request, perform if is_stored else lambda: read(value), **conversions)


def _is_inside_a_store() -> bool:
    """One method of a store may call another. The outer one is recorded whole."""
    return not overrides.started or directly_in("state", "memory")
