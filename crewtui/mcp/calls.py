"""A tool call in progress, and its way back to the client: for progress, and for questions to the person."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Coroutine, Sequence
from contextvars import ContextVar
from typing import Any

from ..analysis import words
from ..wire.protocol import Json
from .sdk import Request

CALL: ContextVar[Call] = ContextVar("call")


class Call:
    """The tool runs as a task of its own, so that it can outlive a request that ends with a question."""

    def __init__(self, request: Request, work: Coroutine[Any, Any, Any]) -> None:
        self.question_id: str | None = None  # while a returned question awaits its reply
        self._request = request
        self._reports = 0
        self._question: asyncio.Future[object] = asyncio.Future()
        self._reply: asyncio.Future[Json | None] = asyncio.Future()
        CALL.set(self)
        self._task = asyncio.create_task(work)

    async def outcome(self) -> Any:
        """The tool's answer, or else a question for the client to come back with."""
        try:
            await asyncio.wait([self._task, self._question], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self.cancel()
            raise
        return self._task.result() if self._task.done() else self._question.result()

    def go_on(self, request: Request) -> None:
        """The client has come back with the reply."""
        self._request, self._question, self.question_id = request, asyncio.Future(), None
        self._reply.set_result(request.reply)

    def cancel(self) -> None:
        self.question_id = None
        self._task.cancel()

    async def report(self, message: str) -> None:
        self._reports += 1
        await self._request.report_progress(self._reports, message)

    async def ask_the_person(self, message: str, choices: Sequence[str] = ()) -> str | None:
        """One of the choices, or any text if there are none. None if the person declined, or can't be asked."""
        if not self._request.can_ask_the_person:
            return None
        field: Json = {"type": "string", "title": "Answer"} | ({"enum": list(choices)} if choices else {})
        schema = {"type": "object", "properties": {"answer": field}, "required": ["answer"] if choices else []}
        if self._request.must_return_questions:
            self.question_id, self._reply = secrets.token_hex(16), asyncio.Future()
            self._question.set_result(self._request.returned_question(self.question_id, words.inert(message), schema))
            filled = await self._reply
        else:
            filled = await self._request.ask(words.inert(message), schema)
        answer = None if filled is None else str(filled.get("answer") or "")
        return answer if not choices or answer in choices else None
