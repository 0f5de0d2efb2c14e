"""Requests to a model's endpoint, as `model` spans."""

from __future__ import annotations

from ..network.exchange import AsyncSend, HttpRequest, HttpResponse, Send


def is_model_call(request: HttpRequest) -> bool:
    return False


def exchange(request: HttpRequest, send: Send) -> HttpResponse:
    arriving = send(request)
    return HttpResponse(arriving.status, arriving.headers, b"".join(arriving.chunks))


async def aexchange(request: HttpRequest, send: AsyncSend) -> HttpResponse:
    arriving = await send(request)
    return HttpResponse(arriving.status, arriving.headers, b"".join([chunk async for chunk in arriving.chunks]))


def install() -> None:
    pass
