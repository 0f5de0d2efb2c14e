"""Where requests to a model's endpoint are handed over. That package is built on this one, so `install` is given it."""

from __future__ import annotations

from typing import Protocol, cast

from .exchange import Arriving, AsyncArriving, AsyncSend, HttpRequest, Send


class ModelCalls(Protocol):
    def is_model_call(self, request: HttpRequest) -> bool: ...
    def exchange(self, request: HttpRequest, send: Send) -> Arriving: ...
    async def aexchange(self, request: HttpRequest, send: AsyncSend) -> AsyncArriving: ...


calls = cast(ModelCalls, None)
