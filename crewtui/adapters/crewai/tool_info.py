"""What the debugger is told about a tool: its effect, a hash of its code, and where that is."""

from __future__ import annotations

import re
from typing import Any

from ...capture.fingerprint import fingerprint, where
from ...wire.protocol import Json
from . import inner_crews

# The classes of crewai and crewai_tools that only look things up. Snowflake's runs any SQL that it is given.
_READS = re.compile(
    r"(?<!Snowflake)Search|Scrap|Crawl|Read(Tool|File|er)|^Serp|^(Rag|Spider|ArxivPaper|TavilyExtractor|RecallMemory|AddImage)Tool$"
)
_NO_SETTING = re.compile(r"^(description|current_usage_count)$|key|token|secret|password", re.IGNORECASE)

declared_effects: dict[object, str] = {}  # by function or class, from a crew file
_known: dict[int, tuple[object, Json]] = {}


def tool_info(tool: Any) -> Json:
    """Taken once, before the tool's own state can change it."""
    tool = defined_tool(tool)
    if id(tool) not in _known:
        function = getattr(tool, "func", None)
        given = sorted(name for name in getattr(tool, "model_fields_set", ()) if not _NO_SETTING.search(name))
        settings = {name: value for name in given if isinstance(value := getattr(tool, name), (str, int, float))}
        code = function or type(tool)
        ships_with_crewai = type(tool).__module__.partition(".")[0] in ("crewai", "crewai_tools")
        effect = "reads" if ships_with_crewai and _READS.search(type(tool).__name__) else None
        effect = next((each for declared, each in declared_effects.items() if declared is code), effect)
        inner = [] if ships_with_crewai and not function else inner_crews.definitions(tool, code)
        hashed = fingerprint(code, settings, *inner)
        _known[id(tool)] = (
            tool,
            {"effect": effect, "stamps": {"code:": hashed}, "where": where(code), "format_1": {"fingerprint": hashed}},
        )
    return _known[id(tool)][1]


def defined_tool(tool: Any) -> Any:
    """The tool as the user made it. For calls written as text, CrewAI puts each inside another object."""
    return getattr(tool, "_original_tool", None) or tool


def is_delegation(tool: Any) -> bool:
    return any(base.__name__ == "BaseAgentTool" for base in type(defined_tool(tool)).__mro__)
