"""CrewAI's tools that stand for those of an MCP server."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from ...capture import scopes, spans
from ...capture.kept import kept
from ...capture.overrides import overrides
from ...capture.patching import Original
from ...capture.tool_watch.mcp_servers import McpServer
from ...capture.tool_watch.mcp_sessions import adapted_tools
from ...capture.tool_watch.ownership import attributes_of
from ...wire.names import one_line
from ...wire.stamps import stamp

_prefixes = scopes.per_run(dict[str, str])  # by a server's address


def origin_of(tool: Any) -> tuple[McpServer, str] | None:
    """The tool's server, and its name there. None for any other tool."""
    held = attributes_of(tool)
    if "_original_tool_name" not in held:
        return adapted_tools.get(type(tool))
    if "_mcp_server_params" in held:
        return McpServer.described_by(SimpleNamespace(**held["_mcp_server_params"])), held["_original_tool_name"]
    return _server_of(held.get("_mcp_client"), held.get("_client_factory")), held["_original_tool_name"]


def name_as_recorded(original: Original, tool: Any, *args: Any, **given: Any) -> None:
    """CrewAI names a tool after its server's whole command, so in another folder the model would be told of another.

    A replay gives the tool the name that it had when it was recorded.
    """
    if overrides.started and "server_name" in given and not args:
        server = _server_of(given.get("mcp_client"), given.get("client_factory"))
        if server.address not in _prefixes():
            _prefixes()[server.address] = kept(f"mcp {stamp(server.address)} prefix", lambda: given["server_name"])
        if overrides.replay and server.command:
            given["server_name"] = _prefixes()[server.address]
    original(tool, *args, **given)


def note_servers_without_tools(original: Original, agent: Any, mcps: list[Any]) -> Any:
    """CrewAI carries on in silence when a server lists no tools, or a filter drops them all."""
    tools = original(agent, mcps)
    if span := spans.current.get():
        note_unused_servers(span, agent, mcps, tools)
    return tools


def note_unused_servers(span: spans.OpenSpan, agent: Any, mcps: list[Any], tools: list[Any]) -> None:
    used = {origin[0].address for origin in map(origin_of, tools) if origin}
    for entry in mcps:
        is_text = isinstance(entry, str)
        server = McpServer.described_by(SimpleNamespace(url=entry.partition("#")[0]) if is_text else entry)
        is_platform_name = is_text and "://" not in entry  # which doesn't say what server it stands for
        if not (tools if is_platform_name else server.address in used):
            fact = {"server": server.address, "agent": one_line(agent.role), "listed": list(server.listing.tools)}
            if fact not in (facts := span.facts.setdefault("mcp_without_tools", [])):
                facts.append(fact)


def _server_of(client: Any, make_client: Any) -> McpServer:
    return McpServer.described_by((client or make_client()).transport)
