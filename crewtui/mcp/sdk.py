"""All that differs between versions 1 and 2 of the MCP SDK. CrewAI pins the first, and new installs get the second."""

from __future__ import annotations

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from mcp import types

from ..wire.protocol import Json

if TYPE_CHECKING or not find_spec("mcp.server.mcpserver"):
    from mcp.server.fastmcp import FastMCP as Server
    from mcp.server.fastmcp.exceptions import ToolError
else:
    from mcp.server.mcpserver import MCPServer as Server
    from mcp.server.mcpserver.exceptions import ToolError

__all__ = ["Request", "Server", "ToolError"]


class Request:
    """One `tools/call`.

    Since the protocol of 2026, a server can't ask the client anything while it answers. It returns the question
    instead, and the client repeats its call with the reply.
    """

    def __init__(self, server: Server, context: Any = None) -> None:
        self._context: Any = context or server.get_context()
        self._session = self._context.request_context.session

    @property
    def can_ask_the_person(self) -> bool:
        wanted = types.ClientCapabilities(elicitation=types.ElicitationCapability())
        return bool(self._session.check_client_capability(wanted))

    @property
    def must_return_questions(self) -> bool:
        return not getattr(self._session, "can_send_request", True)

    @property
    def replies_to(self) -> str | None:
        """The id of the returned question that this call answers."""
        return getattr(self._context, "request_state", None)

    @property
    def reply(self) -> Json | None:
        return _accepted((self._context.input_responses or {}).get("question"))

    async def ask(self, message: str, schema: Json) -> Json | None:
        """What the person filled in, or None if they declined."""
        return _accepted(await self._session.elicit(message, schema, self._context.request_context.request_id))

    def returned_question(self, name: str, message: str, schema: Json) -> object:
        question = {"method": "elicitation/create", "params": {"message": message, "requestedSchema": schema}}
        result = {"inputRequests": {"question": question}, "requestState": name}
        return types.InputRequiredResult.model_validate(result)  # type: ignore[attr-defined]

    async def report_progress(self, count: int, message: str) -> None:
        await self._context.report_progress(count, None, message)


def _accepted(result: Any) -> Json | None:
    return result.content or {} if getattr(result, "action", None) == "accept" else None
