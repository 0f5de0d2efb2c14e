"""What the debugger is told about a tool: its name, its effect, its code and its settings."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

from ...capture import boundary, scopes
from ...capture.fingerprint import fingerprint, where
from ...capture.overrides import overrides
from ...capture.tool_watch import WatchedTool
from ...capture.tool_watch.ownership import attributes_of, package_of
from ...wire.protocol import Json, Stamps
from ...wire.stamps import path_stamp
from . import mcp_tools, tool_settings, tools_format_1

# The classes of crewai and crewai_tools that only look things up. Snowflake's runs any SQL that it is given.
_READS = re.compile(
    r"(?<!Snowflake)Search|Scrap|Crawl|Read(Tool|File|er)|Retriever|^Serp|^Brave|^Tavily|baseLoad|browserLoad"
    r"|^(Rag|Spider|ArxivPaper|Vision|OCR|ContextualAI(Query|Rerank)|RecallMemory|AddImage)Tool$"
)
# These change what CrewAI holds of the run, so a replay needs them to run.
_CHANGE_THE_RUN = ("SaveArtifactTool", "_ApprovalStandIn")
_PARKED_RESULT_READER = "DeferredToolResultReader"  # reads a long result that CrewAI has put in a temporary file


class KnownTool(NamedTuple):
    name: str  # of its spans
    watched: WatchedTool
    info: Json


declared_effects: dict[object, str] = {}  # by function or class, from a crew file
_known = scopes.per_run(dict[int, tuple[object, KnownTool]])


def tool_info(tool: Any) -> KnownTool:
    """What is known of a tool. It is worked out once, ideally while the files still match the running code."""
    tool = defined_tool(tool)
    if id(tool) not in _known():
        with boundary.unwatched():
            known = _mcp_tool(tool) or _python_tool(tool)
            if overrides.format_1:
                known.info["format_1"] = {"fingerprint": tools_format_1.fingerprint_of(tool)}
        _known()[id(tool)] = tool, known
    return _known()[id(tool)][1]


def stamps_of_call(tool: Any, arguments: Any) -> Stamps:
    """The text that a call will read, where that is a parked result. Its file is in a new folder in each run."""
    if type(tool := defined_tool(tool)).__name__ != _PARKED_RESULT_READER or not isinstance(arguments, dict):
        return {}
    path = tool._allowed_file_paths.get(str(arguments.get("file_path")))
    with boundary.unwatched():
        return {"objects:the parked result": path and path_stamp("file", Path(path))}


def defined_tool(tool: Any) -> Any:
    """The tool as the user made it. For calls written as text, CrewAI puts each inside another object."""
    inner = getattr(tool, "_original_tool", None) or getattr(getattr(tool, "func", None), "__self__", None)
    return inner if tool_settings.is_tool(inner) and not tool_settings.is_tool(tool) else tool


def is_delegation(tool: Any) -> bool:
    return any(base.__name__ == "BaseAgentTool" for base in type(defined_tool(tool)).__mro__)


def _mcp_tool(tool: Any) -> KnownTool | None:
    if not (origin := mcp_tools.origin_of(tool)):
        return None
    server, own_name = origin
    only_reads = server.listing.only_reads(own_name)
    info = {"effect": "reads" if only_reads else None, "opaque": not only_reads, "stamps": server.stamps}
    # CrewAI puts the server's command in the names of the tools that `mcps` gives, and not in an adapter's.
    name = f"{server.listing.name}.{own_name}" if "_server_name" in attributes_of(tool) else tool.name
    watched = WatchedTool((), server.listing, lambda: {"server_memory": server.listing.remembered})
    return KnownTool(name, watched, info | {"facts": {"offered_as": tool_settings.name_for_the_model(tool)}})


def _python_tool(tool: Any) -> KnownTool:
    cls, function = type(tool), getattr(tool, "func", None)
    code = function or cls
    is_shipped = package_of(cls) in tool_settings.CREWAI_PACKAGES
    declared = next((effect for each, effect in declared_effects.items() if each is code), None)
    # An upgrade of CrewAI itself doesn't put every tool in doubt.
    parts = tuple(each for each in (function, cls) if each and not (each is cls and package_of(cls) == "crewai"))
    watched = WatchedTool(
        parts, tool, lambda: tool_settings.settings_of(tool), is_shipped, cls.__name__ in _CHANGE_THE_RUN
    )
    stamps = {"code:": fingerprint(code, *tool_settings.schemas_of(tool))}
    return KnownTool(
        tool.name, watched, {"effect": declared or _effect_of(cls), "stamps": stamps, "where": where(code)}
    )


def _effect_of(cls: type) -> str | None:
    """A subclass of a search tool is one too, as long as it adds no code of its own to the call."""
    for base in cls.__mro__:
        if package_of(base) not in tool_settings.CREWAI_PACKAGES:
            if "_run" in vars(base):
                return None
        elif _READS.search(base.__name__):
            return "reads"
    return None
