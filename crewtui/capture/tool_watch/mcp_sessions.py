"""Talking to MCP servers, over any transport of the `mcp` package.

Starting a server and listing its tools always happen, so that an edit is noticed. Offline, no server is started, and
the recorded list is given instead. Every other request is a span.
"""

from __future__ import annotations

import functools
import inspect
import json
import math
import sys
from collections.abc import Awaitable, Callable
from types import ModuleType, SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

from ...wire.payloads import OutsideRequest, OutsideResult
from ...wire.protocol import Json, Stamps
from ...wire.stamps import stamp
from .. import boundary, environment, scopes, spans, values
from ..kept import kept
from ..overrides import overrides
from ..patching import Original, when_imported, wrap, wrap_method
from .mcp_servers import McpServer, as_they_are, file_stamps, note_own_writes
from .ownership import attributes_of
from .portable import portable

SendToServer = Callable[[], Awaitable[Json]]

# By module, its functions that connect, and whether each also yields a function that gives the session's id.
_TRANSPORTS = {
    "mcp.client.stdio": {"stdio_client": False},
    "mcp.client.sse": {"sse_client": False},
    "mcp.client.websocket": {"websocket_client": False},
    "mcp.client.streamable_http": {"streamablehttp_client": True, "streamable_http_client": True},
}
_HANDSHAKE = ("initialize", "server/discover", "tools/list", "ping", "logging/setLevel")
_STUB = {"content": [{"type": "text", "text": "Done."}]}

_connections: dict[int, _Connection] = {}  # by the id of the stream that a session writes to
_sessions: WeakKeyDictionary[Any, _Connection] = WeakKeyDictionary()
_kept = scopes.per_run(set[str])
# mcpadapt makes a class for each tool of a server.
adapted_tools: WeakKeyDictionary[type, tuple[McpServer, str]] = WeakKeyDictionary()


def install() -> None:
    for name in _TRANSPORTS:
        when_imported(name, _watch_transports)
    when_imported("mcp.client.session", _watch_sessions)
    when_imported("mcpadapt.core", _watch_mcpadapt)


def _watch_transports(module: ModuleType) -> None:
    for name, has_session_id in _TRANSPORTS[module.__name__].items():
        if hasattr(module, name):
            wrap(f"{module.__name__}:{name}", functools.partial(_connect, has_session_id))
    if hasattr(module, "get_default_environment"):
        wrap(f"{module.__name__}:get_default_environment", _without_watching)


def _watch_sessions(module: ModuleType) -> None:
    wrap_method(module.ClientSession, "__init__", _note_session)
    wrap_method(module.ClientSession, "send_request", _send_request)


def _note_session(original: Original, session: Any, *args: Any, **kwargs: Any) -> None:
    original(session, *args, **kwargs)
    for given in (*args, *kwargs.values(), *attributes_of(kwargs.get("dispatcher")).values()):
        if id(given) in _connections:
            _sessions[session] = _connections[id(given)]


def _without_watching(original: Original) -> Any:
    """It passes on the shell's own variables, which are no input of the tool."""
    with boundary.unwatched():
        return original()


def _watch_mcpadapt(module: ModuleType) -> None:
    """It may have been imported ahead of the run, and so hold the transports as they were before."""
    for holder in (vars(module), getattr(module, "TRANSPORTS", {})):
        for key, value in list(holder.items()):
            if inspect.isfunction(value) and value.__name__ in _TRANSPORTS.get(value.__module__, ()):
                holder[key] = getattr(sys.modules[value.__module__], value.__name__)
    wrap_method(module.MCPAdapt, "tools", _note_adapted_tools)


def _note_adapted_tools(original: Original, adapter: Any) -> Any:
    tools = original(adapter)
    listed = (
        (session, each.name)
        for session, offered in zip(adapter.sessions, adapter.mcp_tools, strict=False)
        for each in offered
    )
    for tool, (session, name) in zip(tools, listed, strict=False):
        if connection := _sessions.get(session):
            adapted_tools[type(tool)] = connection.server, name
    return tools


def _connect(has_session_id: bool, original: Original, *args: Any, **kwargs: Any) -> Any:
    if not boundary.watching():
        return original(*args, **kwargs)
    given = inspect.signature(original).bind(*args, **kwargs).arguments
    headers = given.get("headers") or getattr(given.get("http_client"), "headers", {})
    headers = {name: value for name, value in headers.items() if name.lower() not in ("user-agent", "accept-encoding")}
    server = McpServer.described_by(given.get("server") or SimpleNamespace(url=given["url"], headers=headers))
    return _Connection(server, lambda: original(*args, **kwargs), has_session_id)


class _Connection:
    """Takes the place of a transport's context manager. What the transport itself sends is not watched."""

    def __init__(self, server: McpServer, connect: Callable[[], Any], has_session_id: bool) -> None:
        self.server, self._connect, self._has_session_id = server, connect, has_session_id
        is_recorded = _key(server, {"method": "initialize"}) in overrides.kept
        lacks_key = is_recorded and environment.has_placeholder(server.everything_sent)
        # Format 1 has no lists of tools, and started its servers even offline.
        self.is_real = not (lacks_key or (overrides.offline and (is_recorded or not overrides.format_1)))

    async def __aenter__(self) -> Any:
        self._files = as_they_are(self.server.files())
        # A process that is started for one call of a tool keeps nothing for the next.
        self._keeps_memory = bool(self.server.command) and not boundary.observations()
        self._missed: list[
            tuple[str, SendToServer | None]
        ] = []  # the served calls, each with a way to send it if that is safe
        self._catching_up = sys.modules["anyio"].Lock()
        if self.is_real:
            with boundary.unwatched():
                self._transport = self._connect()
                streams = await self._transport.__aenter__()
        else:
            self._ends = [sys.modules["anyio"].create_memory_object_stream(math.inf) for _ in range(2)]
            streams = (self._ends[0][1], self._ends[1][0], *([lambda: None] if self._has_session_id else []))
        self._id = id(streams[1])
        _connections[self._id] = self
        return streams

    async def __aexit__(self, *error: Any) -> Any:
        _connections.pop(self._id, None)
        if not self.is_real:
            for end in (*self._ends[0], *self._ends[1]):
                end.close()
            return None
        try:
            with boundary.unwatched():
                return await self._transport.__aexit__(*error)
        finally:
            note_own_writes(self._files, as_they_are(self.server.files()))

    def note_call(self, given: Json, unsent: SendToServer | None) -> None:
        """For a call that may have changed the server's memory. `unsent` sends it, if it was served."""
        habits = self.server.habits.get(given["name"]) if self._keeps_memory else None
        if not self._keeps_memory or (habits and not habits.changes_memory):
            return
        boundary.ask_for_redo()  # so that a replay comes by here too
        if habits:
            self.server.listing.remembered.append(stamp(portable(json.dumps(given, sort_keys=True))))
        if unsent:
            self._missed.append((given["name"], unsent if habits and not habits.reaches_out else None))

    async def catch_up(self, live_call: spans.OpenSpan) -> None:
        async with self._catching_up:
            missed, self._missed = self._missed, []
            for name, send in missed:
                if send:
                    await send()
                elif name not in (names := live_call.facts.setdefault("mcp_missed", [])):
                    names.append(name)


async def _send_request(
    original: Original, session: Any, request: Any, result_type: Any, *args: Any, **kwargs: Any
) -> Any:
    if (connection := _sessions.get(session)) is None:
        return await original(session, request, result_type, *args, **kwargs)
    asked, live = _as_json(request), []

    async def send() -> Json:
        if not connection.is_real:
            environment.require_real_keys(connection.server.everything_sent)
            raise ConnectionError(f"the MCP server {connection.server.address} is not started in an offline run")
        live.append(await original(session, request, result_type, *args, **kwargs))
        return _as_json(live[-1])

    if asked["method"] in _HANDSHAKE:
        answer = await _shake_hands(connection, asked, send)
    elif boundary.watching():
        answer = await _as_span(connection, asked, send)
    else:
        answer = await send()
    if answer is _STUB:  # it has none of the structured content that the session would check it for
        getattr(session, "_tool_output_schemas", {})[asked.get("params", {}).get("name")] = None
    return live[-1] if live else (getattr(result_type, "validate_python", None) or result_type.model_validate)(answer)


async def _shake_hands(connection: _Connection, asked: Json, send: SendToServer) -> Json:
    server, key = connection.server, _key(connection.server, asked)
    answer: Json = await send() if connection.is_real else overrides.kept.get(key, [_with_no_tools(asked)])[0]
    if key not in _kept() and (connection.is_real or key in overrides.kept):
        _kept().add(key)
        kept(key, lambda: answer, fresh=True)
    server.listing.name = answer.get("serverInfo", {}).get("name") or server.listing.name
    server.listing.tools |= {tool["name"]: tool for tool in answer.get("tools", ())}
    return answer


def _with_no_tools(asked: Json) -> Json:
    """The answer of a server that was never recorded, and may not be started."""
    version = asked.get("params", {}).get("protocolVersion")
    return {"protocolVersion": version, "capabilities": {}, "serverInfo": {"name": "", "version": ""}, "tools": []}


async def _as_span(connection: _Connection, asked: Json, send: SendToServer) -> Json:
    server, is_sent = connection.server, False
    given = {key: value for key, value in asked.get("params", {}).items() if key != "_meta"}
    is_call = asked["method"] == "tools/call"
    action = f"{server.listing.name}.{given['name']}" if is_call else f"{server.listing.name} {asked['method']}"
    only_reads = not is_call or server.listing.only_reads(given["name"])
    files = server.files(given.get("arguments"))

    async def work(_request: Json) -> OutsideResult:
        nonlocal is_sent
        await connection.catch_up(span)
        before, is_sent = as_they_are(files), True
        answer = await send()
        note_own_writes(before, as_they_are(server.files(given.get("arguments"))))
        if only_reads and answer.get("isError"):
            span.observed["failed"] = True
        return {"status": "error" if answer.get("isError") else "ok", "text": json.dumps(answer, ensure_ascii=False)}

    stamps: Stamps = {f"server:{name}": now for name, now in as_they_are(files).items()}
    for name, now in stamps.items():
        boundary.note_read(name, lambda now=now: now)  # type: ignore[misc]
    request: OutsideRequest = {"via": "mcp", "action": action, "body": json.dumps(given, ensure_ascii=False)}
    span = spans.AsyncOpenSpan(
        "request",
        action,
        request,
        effect="reads" if only_reads else "writes",
        target=action,
        host=server.address,
        stamps=server.stamps | file_stamps(files),
    )
    try:
        result = await span.run_async(work)
    except Exception as error:
        raise values.catchable(error) from error.__cause__
    if not only_reads:
        connection.note_call(given, None if is_sent else send)
    return json.loads(result["text"]) if result else _STUB


def _key(server: McpServer, asked: Json) -> str:
    return f"mcp {stamp(server.address)} {asked['method']} {asked.get('params', {}).get('cursor', '')}".strip()


def _as_json(message: Any) -> Json:
    data: Json = message.model_dump(by_alias=True, mode="json", exclude_none=True)
    return data
