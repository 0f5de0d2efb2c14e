"""Putting the tools on the SDK's server."""

from __future__ import annotations

import asyncio
import functools
import inspect
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from mcp.types import Tool, ToolAnnotations

from ..analysis.words import inert
from ..runs.errors import DebuggerError
from ..wire.protocol import Json
from .allowance import Allowance
from .batches import BatchTools
from .calls import Call
from .driver import Driver
from .reading import ReadingTools
from .running import RunningTools
from .sdk import Request, Server, ToolError

_ONLY_READS = {"readOnlyHint": True, "openWorldHint": False}
_HARMLESS = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
_RUNS_THE_PROGRAM = {"readOnlyHint": False}  # a client then assumes that it may destroy things, anywhere


class DebuggerServer(Server):
    def __init__(self, allowance: Allowance) -> None:
        self._driver = driver = Driver(allowance)
        self._asking: dict[str, Call] = {}  # by the id of the question that each has returned
        guide = Path(__file__).with_name("guide.md").read_text("utf-8")
        super().__init__("crewtui", instructions=guide, log_level="WARNING", lifespan=self._serving)
        reading, running, batches = ReadingTools(driver), RunningTools(driver), BatchTools(driver)
        self._add(_ONLY_READS, reading.runs, reading.show, reading.why, reading.diff, reading.profile)
        self._add(_HARMLESS, running.breakpoint)
        self._add(
            _RUNS_THE_PROGRAM, running.run, running.replay, running.step, running.edit, batches.test, batches.bisect
        )

    async def list_tools(self) -> list[Tool]:
        listed = [tool.model_dump(by_alias=True, exclude_none=True) for tool in await super().list_tools()]
        return [Tool.model_validate(tool | {"inputSchema": _compact(tool["inputSchema"])}) for tool in listed]

    async def call_tool(self, name: str, arguments: Json, *context: Any) -> Any:
        request = Request(self, *context)
        if request.replies_to is None:
            await self._refuse_unknown_arguments(name, arguments)
            call = Call(request, super().call_tool(name, arguments, *context))
        elif (waiting := self._asking.pop(request.replies_to, None)) and waiting.question_id:
            (call := waiting).go_on(request)
        else:
            raise ToolError("that question is no longer open.")
        outcome = await call.outcome()
        if call.question_id:
            self._asking = {call.question_id: call}
        return outcome

    async def _refuse_unknown_arguments(self, name: str, arguments: Json) -> None:
        """The SDK would pass over them, and a misspelt `offline` would cost money."""
        for tool in await self.list_tools():
            known = tool.model_dump(by_alias=True)["inputSchema"]["properties"] if tool.name == name else arguments
            if unknown := arguments.keys() - known:
                raise ToolError(f"{name} has no argument {min(unknown)!r}. It takes: {', '.join(known)}.")

    def _add(self, marks: Json, *tools: Callable[..., Any]) -> None:
        for tool in tools:
            self.add_tool(
                _explaining_refusals(tool),
                description=" ".join((tool.__doc__ or "").split()),
                annotations=ToolAnnotations.model_validate(marks),
                structured_output=False,  # which would say everything twice
            )

    @asynccontextmanager
    async def _serving(self, _: object) -> AsyncIterator[None]:
        with redirect_stdout(sys.stderr):  # the transport has the real one by now
            try:
                yield
            finally:
                self._driver.close()


def _explaining_refusals(tool: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(tool)
    async def explaining(**arguments: Any) -> Any:
        try:
            if inspect.iscoroutinefunction(tool):
                return await tool(**arguments)
            return await asyncio.to_thread(tool, **arguments)
        except DebuggerError as error:
            raise ToolError(inert(str(error))) from None

    return explaining


def _compact(schema: Json) -> Json:
    """Without what tells an assistant nothing, since it reads every schema in every conversation."""
    properties = {}
    for name, field in schema["properties"].items():
        kinds = [kind for kind in field.get("anyOf", [field]) if kind.get("type") != "null"]
        kept = kinds[0] if len(kinds) == 1 else {"anyOf": kinds}
        properties[name] = {key: value for key, value in kept.items() if key != "title" and value}
    return {key: value for key, value in schema.items() if key != "title"} | {"properties": properties}
