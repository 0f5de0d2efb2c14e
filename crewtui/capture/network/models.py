"""Where requests to a model's endpoint are handed over. That package is built on this one, so `install` is given it."""

from __future__ import annotations

from typing import Protocol, cast

from .exchange import AsyncSend, HttpRequest, HttpResponse, Send


class ModelCalls(Protocol):
    def is_model_call(self, request: HttpRequest) -> bool: ...
    def exchange(self, request: HttpRequest, send: Send) -> HttpResponse: ...
    async def aexchange(self, request: HttpRequest, send: AsyncSend) -> HttpResponse: ...


calls = cast(ModelCalls, None)
